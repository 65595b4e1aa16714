import { LRUCache } from 'lru-cache';
import type { ForewarmError } from '../../errors.js';
import type { Definition } from '../../keys/key.js';
import type { Miss, MissNotice } from '../../queue/notices.js';
import type { Route } from '../../queue/routes.js';
import type { QueueServices } from '../../queue/services.js';
import { isCluster } from '../../redis/client.js';
import { monotonicNow } from '../../redis/monotonic.js';
import { nextTick } from '../../redis/timers.js';
import { type ParsedKey, reportRequest } from '../refresh-requests.js';

/** A worker that was not listening is passed over for this long. If it is dead, it soon leaves the fleet's list. */
const ABSENT_MS = 1000;
const MISSES_PER_NOTICE = 1000;

/** One request for a key that reads wait for. Times are monotonic. */
export interface MissRequest {
  readonly parsed: ParsedKey;
  /** These two are as in `Miss`. */
  readonly number: number;
  readonly seen: number;
  readonly askedAt: number;
  readonly deadline: number;
  /** The key has waited for a while, so a second worker is offered it too, in case the first is busy or frozen. */
  readonly hedge: boolean;
  /** Where the key's requests go. It is kept from one to the next, so that one worker queues the key. */
  readonly assignment: { worker?: string | undefined };
  /** There is no way to send it. */
  fail(error: ForewarmError): void;
}

export interface RequestOptions {
  /** This reader's id. */
  readonly reader: string;
  /** Resolves once replies can arrive, or that has failed. Undefined if they can already. */
  listening(): Promise<unknown> | undefined;
  /** Takes the misses of a key that no worker serves. */
  unserved(notice: MissNotice): void;
}

/**
 * Publishes misses to the workers that serve them, in rotation. Those of one turn of the event loop travel
 * together. A worker takes them in `LoadService.serve`, and `Waiters` gets the replies.
 */
export class MissRequests {
  private pending = new Map<Definition, MissRequest[]>();
  private readonly absent = new LRUCache<string, true>({ max: 100, ttl: ABSENT_MS });
  private turn = Math.floor(Math.random() * 1000);
  private readonly services: QueueServices;
  private readonly options: RequestOptions;

  constructor(services: QueueServices, options: RequestOptions) {
    this.services = services;
    this.options = options;
  }

  add(request: MissRequest): void {
    const { definition } = request.parsed;
    if (this.pending.size === 0) nextTick(this.flush);
    this.pending.getOrInsert(definition, []).push(request);
  }

  private readonly flush = (): void => {
    const { pending } = this;
    this.pending = new Map();
    for (const [definition, requests] of pending) {
      this.send(definition, requests).catch((error) => {
        for (const request of requests) request.fail(error);
      });
    }
  };

  private async send(definition: Definition, requests: readonly MissRequest[]): Promise<void> {
    const { routes, reporter } = this.services;
    const listening = this.options.listening();
    let route = routes.known(definition);
    if (listening !== undefined || route === undefined)
      [route] = await Promise.all([routes.find(definition), listening]);

    const now = monotonicNow();
    const misses = new Map<MissRequest, Miss>();
    for (const request of requests) {
      const { parsed, seen, number, askedAt, deadline } = request;
      misses.set(request, {
        key: parsed.name,
        params: definition.naming.pack(parsed.params),
        seen,
        number,
        waitedMs: Math.round(now - askedAt),
        leftMs: Math.ceil(deadline - now),
        depth: parsed.depth,
        trace: reportRequest(reporter, parsed, 'miss'),
      });
    }
    this.route(definition, route, misses);
  }

  /** Gives each miss to a worker, and to another if that one turns out not to be listening. */
  private route(definition: Definition, route: Route | undefined, misses: Map<MissRequest, Miss>): void {
    const present = route?.workers.filter((worker) => !this.absent.has(worker)) ?? [];
    if (present.length === 0) this.options.unserved(this.noticeOf(definition, false, misses));
    const workers = present.length > 0 ? present : route?.workers;
    if (route === undefined || workers === undefined) return;

    const queued = new Map<string, Map<MissRequest, Miss>>();
    const hedged = new Map<string, Map<MissRequest, Miss>>();
    let assigned = 0;
    for (const [request, miss] of misses) {
      const { assignment } = request;
      if (assignment.worker === undefined || !workers.includes(assignment.worker)) {
        // A batch's worth go to one worker, where they share a call.
        if (assigned++ % route.batchSize === 0) this.turn++;
        assignment.worker = workers[this.turn % workers.length] as string;
      } else if (request.hedge && workers.length > 1) {
        const others = workers.filter((worker) => worker !== assignment.worker);
        groupOf(hedged, others[this.turn % others.length] as string).set(request, miss);
      }
      groupOf(queued, assignment.worker).set(request, miss);
    }
    if (hedged.size > 0) this.turn++;

    for (const [worker, group] of hedged) void this.publish(worker, this.noticeOf(definition, true, group));
    for (const [worker, group] of queued) {
      void this.publish(worker, this.noticeOf(definition, false, group)).then((heard) => {
        if (!heard && present.length > 0) this.route(definition, route, group);
      });
    }
  }

  /** False if the worker is known not to be listening. Any other loss is made good by the key's next request. */
  private async publish(worker: string, notice: MissNotice): Promise<boolean> {
    const { notices, connections, reporter } = this.services;
    const parts: Promise<number>[] = [];
    for (let start = 0; start < notice.misses.length; start += MISSES_PER_NOTICE) {
      parts.push(
        notices.to(worker, { ...notice, misses: notice.misses.slice(start, start + MISSES_PER_NOTICE) }),
      );
    }
    try {
      // A Cluster node counts only its own subscribers.
      if (!(await Promise.all(parts)).includes(0) || isCluster(connections.cache.client)) return true;
      this.absent.set(worker, true);
      return false;
    } catch (error) {
      if ((error as ForewarmError).code !== 'CLOSED') reporter.failed('sending a miss', error);
      return true;
    }
  }

  private noticeOf({ id }: Definition, hedge: boolean, misses: Map<MissRequest, Miss>): MissNotice {
    return { kind: 'misses', reader: this.options.reader, id, hedge, misses: [...misses.values()] };
  }
}

function groupOf<Key, Value>(groups: Map<string, Map<Key, Value>>, name: string): Map<Key, Value> {
  return groups.getOrInsertComputed(name, () => new Map());
}
