import { setTimeout as sleep } from 'node:timers/promises';
import { inheritedTagsOf, isOutdated, readHeader } from '../entries/header.js';
import { pendingEntry } from '../entries/pending-entry.js';
import type { ForewarmError } from '../errors.js';
import type { Invalidator } from '../invalidation/invalidator.js';
import { RefreshNotices } from '../invalidation/local-copies/refresh-notices.js';
import { WORKER_LEASE_MS } from '../invalidation/pattern-registry.js';
import { JOIN_MARGIN_MS, type TagPosition } from '../invalidation/tag-index.js';
import type { ValueReader } from '../keys/reads.js';
import { ANY_TAG, tagsOf } from '../keys/tags.js';
import { LeaseRenewer } from '../leases/lease-renewer.js';
import { type Denial, type Grant, LEASE_MS, type LeaseEnd, type LeaseRef, Leases } from '../leases/leases.js';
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

const RETRY_MS = 100;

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

/** Loads under leases in Redis: claims a key, and then enters its result in the tag index and commits it. */
export class RedisStore implements LoadStore<RedisLease> {
  private readonly services: RedisStoreServices;
  private readonly leases: Leases;
  private readonly renewer: LeaseRenewer;
  private readonly notices: RefreshNotices;
  private readonly tokens = new Tokens();
  private readonly waits: RedisWaitGraph;

  constructor(services: RedisStoreServices) {
    this.services = services;
    this.leases = new Leases(services.connections.cache);
    this.waits = new RedisWaitGraph(services.connections);
    this.notices = new RefreshNotices(services.connections);
    this.renewer = new LeaseRenewer(this.leases, (error) =>
      services.reports.failed('renewing leases', error),
    );
  }

  /**
   * A token names the epoch of the tag index. That hardly ever changes, so the claim goes out
   * with the last one while the index is being read, and is made again if that was wrong.
   */
  async claim(handler: Loader, requests: readonly LoadRequest[]): Promise<(RedisLease | Skip)[]> {
    const { index } = this.services.invalidator;
    const tagged = handler.key.tags !== undefined || (await this.tagsDiffer(handler));
    const reading = tagged || index.epoch === 0 ? index.begin(handler.timeout) : unreadPosition(index.epoch);
    return this.claimIn(handler, requests, index.epoch || (await reading).epoch, reading);
  }

  commit(
    handler: Loader,
    leases: RedisLease[],
    results: LoadResult[],
    loadMs: number,
  ): Promise<LoadOutcome[]> {
    return Promise.all(
      leases.map((lease, index) => this.end(handler, lease, results[index] as LoadResult, loadMs)),
    );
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

  markIsolated(lease: RedisLease): Promise<unknown> {
    return this.leases.renew(lease, true);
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

  /** Whether the key's workers disagree about its tags function, as during a deploy. */
  private tagsDiffer({ key }: Loader): Promise<boolean> {
    return this.services.invalidator.registry.tagsDiffer(key, WORKER_LEASE_MS);
  }

  /** Writes one result, and then does what follows from it. */
  private async end(
    handler: Loader,
    lease: RedisLease,
    result: LoadResult,
    loadMs: number,
  ): Promise<LoadOutcome> {
    const { producer, reports } = this.services;
    try {
      const { outcome, again } = await this.write(handler, lease, result, loadMs);
      // It lived, and still lost a lease that it had held for this long: the handler blocked the renewals.
      if (outcome === 'lost' && loadMs > LEASE_MS && (result.kind !== 'cancelled' || lease.lost)) {
        await this.leases.extendTakeover(lease, Math.min(loadMs, handler.timeout));
      }
      if (outcome === 'stored' && lease.request.reason !== 'miss') {
        await this.notices
          .replaced(handler.key, lease.name)
          .catch((error) => reports.failed('telling local copies of a refresh', error));
      }
      // A refresh was asked for during the load, which began too early to count as that.
      if (again) {
        const { name, params } = lease;
        await producer
          .enqueue(handler.key, 'refresh', {
            key: name,
            reason: 'manual',
            params: handler.key.naming.pack(params),
            seen: 0,
          })
          .catch((error) => reports.failed('asking for a refresh', error));
      }
      if (result.kind === 'deferred') return 'deferred';
      return outcome === 'stored' && result.kind === 'loaded' && result.body === undefined
        ? 'absent'
        : outcome;
    } finally {
      this.renewer.remove(lease);
    }
  }

  private async write(
    handler: Loader,
    lease: RedisLease,
    result: LoadResult,
    loadMs: number,
  ): Promise<LeaseEnd> {
    const { key, backoff } = handler;
    if (result.kind === 'loaded') {
      // A worker with another tags function runs too. Any of its tags must remove this value.
      const tags = (await patiently(() => this.tagsDiffer(handler)))
        ? [...result.tags, ANY_TAG]
        : result.tags;
      const inheritedTags = lease.carriedTags
        ? [...new Set([...lease.carriedTags, ...(result.inheritedTags ?? [])])]
        : result.inheritedTags;
      const tagged = tags.length > 0 || inheritedTags !== undefined;
      const timing = { loadMs, queueMs: lease.queueMs };
      const pending = pendingEntry(
        key,
        { ...result, inheritedTags },
        timing,
        tagged ? lease.index.position.epoch : 0,
      );
      await patiently(() => this.dropReleasedEntry(handler, lease));
      const storeBy = tagged ? await this.join(lease, pending.keepMs, tags, inheritedTags) : undefined;
      const superseded = this.services.routes.isSuperseded(key);
      return patiently(() => this.leases.commit({ lease, pending, storeBy, superseded }));
    }
    if (result.kind === 'failed') {
      // It joins the index as an absent value would, so that an invalidation of a tag or an input ends its backoff.
      const tags = tagsOfFailure(handler, lease);
      const tagged = tags.length > 0 || result.inheritedTags !== undefined;
      const tagsInvalidated =
        tagged && (await this.join(lease, backoff.max, tags, result.inheritedTags)) === 0;
      return patiently(() => this.leases.fail(lease, { error: result.error, backoff, tagsInvalidated }));
    }
    await patiently(() => this.leases.release(lease));
    return { outcome: 'lost', again: false };
  }

  /**
   * Readers fall back on the entry that 0.1.0 stored under another name. It would come back when the new one is
   * invalidated through a tag or an input that the old one lacks.
   */
  private async dropReleasedEntry({ key }: Loader, { name, params }: Lease): Promise<void> {
    const { cache, names } = this.services.connections;
    const released = key.naming.releasedName(name, params);
    if (released !== undefined) await cache.run((client) => client.unlink(names.entries(key)(released)));
  }

  /**
   * Gives the latest Redis time at which the result may be stored, since it must not outlive its place in the
   * index; or 0 if it has no place there, and is for its readers alone.
   */
  private async join(
    lease: RedisLease,
    keepMs: number,
    tags: readonly string[],
    inherited?: readonly string[],
  ): Promise<number> {
    const storeBy = Math.floor(monotonicNow() + lease.offset) + JOIN_MARGIN_MS;
    try {
      return (await this.services.invalidator.index.join(
        lease.index.position,
        lease.entryKey,
        keepMs,
        tags,
        inherited,
      ))
        ? storeBy
        : 0;
    } catch (error) {
      this.services.reports.failed('indexing tags', error);
      return 0;
    }
  }
}

function readersOf({ requesters }: LoadRequest): string | false {
  return requesters.flatMap(({ replyTo }) => (replyTo ? formatAddress(replyTo) : [])).join(' ') || false;
}

function tagsOfFailure({ key }: Loader, { params }: Lease): readonly string[] {
  try {
    return tagsOf(key, params, undefined);
  } catch {
    // The tags function returns something that is not a list of tags, which may be the very failure.
    return [];
  }
}

/** A result cost an origin call, so an outage is waited out for as long as its lease would last. */
async function patiently<T>(write: () => Promise<T>): Promise<T> {
  let giveUpAt: number | undefined;
  for (;;) {
    try {
      return await write();
    } catch (error) {
      giveUpAt ??= monotonicNow() + LEASE_MS;
      if ((error as ForewarmError).code !== 'REDIS_UNAVAILABLE' || monotonicNow() > giveUpAt) throw error;
      await sleep(RETRY_MS);
    }
  }
}
