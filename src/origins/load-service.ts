import { randomBytes } from 'node:crypto';
import { ForewarmError, messageOf } from '../errors.js';
import type { Origin } from '../keys/origin.js';
import { type Params, unpackParams } from '../keys/params.js';
import { formatRefusal, type ReplyAddress } from '../leases/replies.js';
import { originKeys, readerChannel, workerChannel } from '../queue/names.js';
import type { MissNotice, Notice, Notices } from '../queue/notices.js';
import type { Queues } from '../queue/queues.js';
import { monotonicNow } from '../redis/monotonic.js';
import { Dispatcher } from './dispatch/dispatcher.js';
import type { Loader } from './handler.js';
import { FleetLimits } from './limits/fleet-limits.js';
import type { Ending } from './load-request.js';
import { RedisStore, type RedisStoreServices } from './redis-store.js';

/** A reader that still waits repeats its request every second or two. */
const WANTED_MS = 3000;
/** A wait may be over before its request arrives. The key must still be loaded, or no such read would ever hit. */
const LEAST_WANTED_MS = 250;
/** A hedge that has not begun in this time leaves the key to the worker that has it queued. */
const HEDGE_MS = 250;

export interface LoadServiceOptions extends RedisStoreServices {
  readonly queues: Queues;
  readonly notices: Notices;
  /** By definition id. */
  readonly handlers: ReadonlyMap<string, Loader>;
  /** Calls at once to an origin, in this process. */
  concurrencyOf(origin: Origin): number;
}

/** The loading side of a process: a dispatcher for each origin, and the misses that readers send it. */
export class LoadService {
  readonly id = randomBytes(6).toString('base64url');
  private readonly options: LoadServiceOptions;
  private readonly store: RedisStore;
  /** By the origin's name. Each is made on first use. */
  private readonly origins = new Map<string, { dispatcher: Dispatcher; limits: FleetLimits }>();
  private stopped = false;

  constructor(options: LoadServiceOptions) {
    this.options = options;
    this.store = new RedisStore(options);
  }

  /** `onJobs` is called when an origin's queue has been given some. */
  listen(onJobs: (origin: string) => void): Promise<unknown> {
    const { connections, reports } = this.options;
    const listener = {
      onMessage: (message: Buffer): void => {
        try {
          const notice: Notice = JSON.parse(message.toString());
          if (notice.kind === 'misses') this.serve(notice);
          else if (notice.kind === 'limits') this.origins.get(notice.origin)?.limits.noticeChange();
          else if (notice.kind === 'jobs') onJobs(notice.origin);
        } catch (error) {
          reports.failed('reading a notice', error);
        }
      },
      onSubscribed: (): void => {
        for (const { limits } of this.origins.values()) limits.noticeChange();
      },
    };
    const { subscriptions, names } = connections;
    return Promise.all(
      [this.id, 'all'].map((id) => subscriptions.listen(workerChannel(names, id), listener)),
    );
  }

  dispatcherOf(origin: Origin): Dispatcher {
    return this.open(origin).dispatcher;
  }

  isBusy({ name }: Origin): boolean {
    return this.origins.get(name)?.dispatcher.isBusy ?? false;
  }

  /** Records this process in an origin's limits, if it has any. A Redis that forgets them has then been wiped. */
  async register(origin: Origin): Promise<void> {
    if (origin.concurrency !== undefined || origin.rateLimit !== undefined)
      await this.open(origin).limits.sync();
  }

  /** Brings Redis up to date with what this process is doing for an origin, if anything. */
  async report(origin: Origin): Promise<void> {
    await this.origins.get(origin.name)?.limits.sync();
  }

  /** Queues a reader's misses in their origin's dispatcher. */
  serve({ id, reader, hedge, misses }: MissNotice): void {
    const handler = this.options.handlers.get(id);
    if (handler === undefined || this.stopped) return;
    const dispatcher = this.dispatcherOf(handler.key.origin);
    const now = monotonicNow();
    for (const { key, params: packed, seen, number, waitedMs, leftMs, trace, depth } of misses) {
      if (hedge && !dispatcher.hasIdleSlot(handler)) return;
      const replyTo = { reader, number };
      const finish = (ending: Ending): void => {
        if (!hedge) this.tellIfRefused(handler, key, replyTo, ending);
      };
      const params = paramsOf(handler, key, packed);
      if (params instanceof ForewarmError) {
        finish({ kind: 'refused', error: params });
        continue;
      }
      dispatcher.add(handler, {
        name: key,
        params,
        urgency: 'miss',
        reason: 'miss',
        seen,
        askedAt: now - waitedMs,
        deadline: now + leftMs,
        wantedUntil: now + (hedge ? HEDGE_MS : Math.min(Math.max(leftMs, LEAST_WANTED_MS), WANTED_MS)),
        trace,
        depth,
        requesters: [{ replyTo, finish }],
      });
    }
  }

  /** Every other ending reaches the reader from the script that records it. */
  tellIfRefused({ key }: Loader, name: string, { reader, number }: ReplyAddress, ending: Ending): void {
    if (ending.kind !== 'refused') return;
    const { connections, notices, reports } = this.options;
    const { names } = connections;
    notices
      .publish(readerChannel(names, reader), formatRefusal(number, names.entries(key)(name), ending.error))
      .catch((error) => reports.failed('refusing a miss', error));
  }

  /** Takes no more work, and resolves once the running loads have ended. */
  stop(): Promise<unknown> {
    this.stopped = true;
    return Promise.all(Array.from(this.origins.values(), ({ dispatcher }) => dispatcher.stop()));
  }

  abort(why: string): void {
    for (const { dispatcher } of this.origins.values()) dispatcher.abort(why);
  }

  private open(origin: Origin): { dispatcher: Dispatcher; limits: FleetLimits } {
    let opened = this.origins.get(origin.name);
    if (opened === undefined) {
      const { connections, queues, notices, reports, concurrencyOf } = this.options;
      const keys = originKeys(connections.names, origin.name);
      const limits = new FleetLimits(origin, keys, { id: this.id, queues, notices, reports });
      const concurrency = concurrencyOf(origin);
      opened = {
        limits,
        dispatcher: new Dispatcher({ origin, concurrency, limits, store: this.store, reports }),
      };
      this.origins.set(origin.name, opened);
      if (this.stopped) void opened.dispatcher.stop();
    }
    return opened;
  }
}

/** A request's params, or the reason not to trust them: a value must never be stored under another key's name. */
export function paramsOf({ key }: Loader, name: string, packed: string): Params | ForewarmError {
  let problem = 'they spell another key';
  try {
    const params = unpackParams(packed);
    if (key.naming.spells(name, params)) return params;
  } catch (error) {
    problem = messageOf(error);
  }
  return new ForewarmError('INVALID_PARAMS', `Invalid params in a request for ${name}: ${problem}`);
}
