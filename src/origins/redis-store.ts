import { inheritedTagsOf, isOutdated, readHeader } from '../entries/header.js';
import type { Invalidator } from '../invalidation/invalidator.js';
import { WORKER_LEASE_MS } from '../invalidation/pattern-registry.js';
import type { TagPosition } from '../invalidation/tag-index.js';
import type { ValueReader } from '../keys/reads.js';
import { LeaseRenewer } from '../leases/lease-renewer.js';
import { type Denial, type Grant, type LeaseRef, Leases } from '../leases/leases.js';
import { formatAddress } from '../leases/replies.js';
import { Tokens } from '../leases/tokens.js';
import type { LoadOutcome } from '../observability/events.js';
import type { Producer } from '../queue/producer.js';
import type { Routes } from '../queue/routes.js';
import type { Connections } from '../redis/connections.js';
import { monotonicNow } from '../redis/monotonic.js';
import type { Loader } from './handler.js';
import type { InputSource } from './inputs/call-inputs.js';
import { MAX_CARRIED_TAGS } from './inputs/inherited-tag-set.js';
import { RedisWaitGraph } from './inputs/redis-wait-graph.js';
import { LoadPosition, unreadPosition } from './load-position.js';
import type { LoadReports } from './load-reports.js';
import type { LoadRequest } from './load-request.js';
import type { Lease, LoadStore, Skip } from './load-store.js';
import type { LoadResult } from './origin-call.js';
import { ResultWriter } from './result-writer.js';

export interface RedisLease extends Lease, LeaseRef {
  /** Where the tag index stood at the claim. A tag invalidated since then keeps the result from being stored. */
  readonly index: LoadPosition;
  /** What the entry that `previous` gave had inherited. The new value may be made from it. */
  carriedTags?: readonly string[];
  /** Redis time minus the monotonic clock, at the least. */
  readonly offset: number;
}

export interface RedisStoreServices {
  readonly connections: Connections;
  readonly invalidator: Invalidator;
  readonly producer: Producer;
  readonly routes: Routes;
  readonly reports: LoadReports;
  /** What handlers read their inputs through. */
  reader(): ValueReader;
}

/** Loads under leases in Redis: claims keys, holds their leases, and has `ResultWriter` end them. */
export class RedisStore implements LoadStore<RedisLease> {
  private readonly services: RedisStoreServices;
  private readonly leases: Leases;
  private readonly renewer: LeaseRenewer;
  private readonly writer: ResultWriter;
  private readonly tokens = new Tokens();
  private readonly waits: RedisWaitGraph;

  constructor(services: RedisStoreServices) {
    this.services = services;
    this.leases = new Leases(services.connections.cache);
    this.waits = new RedisWaitGraph(services.connections);
    this.writer = new ResultWriter(services, this.leases);
    this.renewer = new LeaseRenewer(this.leases, (error) =>
      services.reports.failed('renewing leases', error),
    );
  }

  /**
   * A token names the epoch of the tag index. That hardly ever changes, so the claim goes out
   * with the last one while the index is being read, and is made again if that was wrong.
   */
  async claim(handler: Loader, requests: readonly LoadRequest[]): Promise<(RedisLease | Skip)[]> {
    const { index, registry } = this.services.invalidator;
    const tagged =
      handler.key.tags !== undefined || (await registry.tagsDiffer(handler.key, WORKER_LEASE_MS));
    const reading = tagged || index.epoch === 0 ? index.begin(handler.timeout) : unreadPosition(index.epoch);
    return this.claimIn(handler, requests, index.epoch || (await reading).epoch, reading);
  }

  commit(
    handler: Loader,
    leases: RedisLease[],
    results: LoadResult[],
    loadMs: number,
  ): Promise<LoadOutcome[]> {
    return this.writer.writeAll(handler, leases, results, loadMs).finally(() => {
      for (const lease of leases) this.renewer.remove(lease);
    });
  }

  inputsOf(leases: RedisLease[]): InputSource {
    const { index } = leases[0] as RedisLease;
    return {
      prefix: this.services.connections.names.prefix,
      graph: this.waits,
      reader: this.services.reader,
      prepare: (input) => index.prepareInput(input),
      sawComposed: (epoch) => index.sawComposedInput(epoch),
    };
  }

  release(leases: RedisLease[]): Promise<unknown> {
    for (const lease of leases) this.renewer.remove(lease);
    return Promise.all(leases.map((lease) => this.leases.release(lease)));
  }

  markIsolated(lease: RedisLease, isolated: boolean): Promise<unknown> {
    return this.leases.renew(lease, isolated);
  }

  /** Claims with tokens of `epoch`, and again with the right one if `reading` shows that the index has another. */
  private async claimIn(
    handler: Loader,
    requests: readonly LoadRequest[],
    epoch: number,
    reading: TagPosition | Promise<TagPosition>,
  ): Promise<(RedisLease | Skip)[]> {
    const entryKeyOf = this.services.connections.names.entries(handler.key);
    const refs = requests.map((request) => ({
      entryKey: entryKeyOf(request.name),
      token: this.tokens.next(epoch),
      readers: readersOf(request),
      seen: request.seen,
      evenIfFresh: request.canary === true,
    }));
    const [replies, position] = await Promise.allSettled([this.leases.claim(refs), reading]);
    if (replies.status === 'rejected') throw replies.reason;

    if (position.status === 'rejected' || position.value.epoch !== epoch) {
      await Promise.all(refs.map((ref) => this.leases.release(ref)));
      if (position.status === 'rejected') throw position.reason;
      return this.claimIn(handler, requests, position.value.epoch, position.value);
    }
    const now = monotonicNow();
    const loadPosition = new LoadPosition(this.services.invalidator, handler, position.value);
    return requests.map((request, index) => {
      const reply = replies.value[index] as Grant | Denial;
      if (typeof reply === 'string') return { skipped: reply };
      if (reply instanceof Error) return { skipped: 'backoff', quarantine: reply };
      return this.hold(handler, request, refs[index] as LeaseRef, reply, loadPosition, now);
    });
  }

  /** Makes a lease of a grant, and renews it from now on. */
  private hold(
    handler: Loader,
    request: LoadRequest,
    { entryKey, token, readers }: LeaseRef,
    grant: Grant,
    index: LoadPosition,
    now: number,
  ): RedisLease {
    if (grant.takenOver) this.services.reports.takenOver(handler, request);
    const lease: RedisLease = {
      request,
      name: request.name,
      params: request.params,
      reason: grant.invalidated ? 'invalidated' : request.reason,
      previous: () => this.previous(handler, lease),
      queueMs: Math.max(0, now - request.askedAt),
      deaths: grant.deaths,
      entryKey,
      token,
      readers,
      index,
      offset: grant.now - now,
    };
    this.renewer.add(lease);
    return lease;
  }

  private async previous({ key }: Loader, lease: RedisLease): Promise<unknown> {
    const raw = await lease.index.readEntry(() => this.leases.entry(lease.entryKey));
    const header = raw && readHeader(raw);
    if (!header || header.absent || isOutdated(raw) || !lease.index.covers(raw)) return undefined;
    try {
      const inherited = inheritedTagsOf(raw);
      if (inherited.length > MAX_CARRIED_TAGS) return undefined;
      const value = key.values.decode(raw, header.bodyOffset);
      if (inherited.length > 0) lease.carriedTags = inherited;
      return value;
    } catch {
      return undefined;
    }
  }
}

function readersOf({ requesters }: LoadRequest): string | false {
  return requesters.flatMap(({ replyTo }) => (replyTo ? formatAddress(replyTo) : [])).join(' ') || false;
}
