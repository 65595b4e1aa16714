import { setTimeout as sleep } from 'node:timers/promises';
import { pendingEntry } from '../entries/pending-entry.js';
import type { ForewarmError } from '../errors.js';
import { RefreshNotices } from '../invalidation/local-copies/refresh-notices.js';
import { WORKER_LEASE_MS } from '../invalidation/pattern-registry.js';
import { JOIN_MARGIN_MS } from '../invalidation/tag-index.js';
import { ANY_TAG, tagsOf } from '../keys/tags.js';
import { LEASE_MS, type LeaseEnd, type Leases } from '../leases/leases.js';
import type { LoadOutcome } from '../observability/events.js';
import { monotonicNow } from '../redis/monotonic.js';
import type { Loader } from './handler.js';
import type { Lease } from './load-store.js';
import type { LoadResult } from './origin-call.js';
import type { RedisLease, RedisStoreServices } from './redis-store.js';

const RETRY_MS = 100;

/** What the results of one origin call have in common. */
interface Call {
  readonly handler: Loader;
  readonly loadMs: number;
  /** A worker with another tags function runs too. Any of its tags must remove these values. */
  readonly tagsDiffer: boolean;
  /** Newer code serves the key too. */
  readonly superseded: boolean;
}

/** Ends leases with their results: enters each in the tag index and commits it, and then does what follows from that. */
export class ResultWriter {
  private readonly services: RedisStoreServices;
  private readonly leases: Leases;
  private readonly notices: RefreshNotices;

  constructor(services: RedisStoreServices, leases: Leases) {
    this.services = services;
    this.leases = leases;
    this.notices = new RefreshNotices(services.connections);
  }

  async writeAll(
    handler: Loader,
    leases: RedisLease[],
    results: LoadResult[],
    loadMs: number,
  ): Promise<LoadOutcome[]> {
    const { invalidator, routes, reports } = this.services;
    const { key } = handler;
    const tagsDiffer = await patiently(() => invalidator.registry.tagsDiffer(key, WORKER_LEASE_MS));
    const call = { handler, loadMs, tagsDiffer, superseded: routes.isSuperseded(key) };
    const ends = await Promise.all(
      leases.map((lease, at) => this.write(call, lease, results[at] as LoadResult)),
    );

    const followUps: Promise<unknown>[] = [];
    const refreshed: string[] = [];
    const outcomes = ends.map(({ outcome, again }, at): LoadOutcome => {
      const [lease, result] = [leases[at] as RedisLease, results[at] as LoadResult];
      // It lived, and still lost a lease that it had held for this long: the handler blocked the renewals.
      if (outcome === 'lost' && loadMs > LEASE_MS && (result.kind !== 'cancelled' || lease.lost)) {
        followUps.push(this.leases.extendTakeover(lease, Math.min(loadMs, handler.timeout)));
      }
      if (outcome === 'stored' && lease.request.reason !== 'miss') refreshed.push(lease.name);
      if (again) followUps.push(this.refreshAgain(handler, lease));
      if (result.kind === 'deferred') return 'deferred';
      return outcome === 'stored' && result.kind === 'loaded' && result.body === undefined
        ? 'absent'
        : outcome;
    });
    if (refreshed.length > 0) {
      const told = this.notices.replaced(key, refreshed);
      followUps.push(told.catch((error) => reports.failed('telling local copies of a refresh', error)));
    }
    await Promise.all(followUps);
    return outcomes;
  }

  private write(call: Call, lease: RedisLease, result: LoadResult): Promise<LeaseEnd> {
    if (result.kind === 'loaded') return this.writeValue(call, lease, result);
    if (result.kind === 'failed') return this.writeFailure(call, lease, result);
    return patiently(() => this.leases.release(lease)).then(() => ({ outcome: 'lost', again: false }));
  }

  private async writeValue(
    { handler, loadMs, tagsDiffer, superseded }: Call,
    lease: RedisLease,
    { body, maxTtl, tags: ownTags, inheritedTags: ofInputs }: LoadResult & { kind: 'loaded' },
  ): Promise<LeaseEnd> {
    const { key } = handler;
    const tags = tagsDiffer ? [...ownTags, ANY_TAG] : ownTags;
    const inheritedTags = lease.carriedTags
      ? [...new Set([...lease.carriedTags, ...(ofInputs ?? [])])]
      : ofInputs;
    const tagged = tags.length > 0 || inheritedTags !== undefined;
    const pending = pendingEntry(
      key,
      { body, maxTtl, inheritedTags },
      { loadMs, queueMs: lease.queueMs },
      tagged ? lease.index.position.epoch : 0,
    );
    const legacy = key.naming.legacyName(lease.name, lease.params);
    if (legacy !== undefined) await patiently(() => this.dropLegacyEntry(handler, legacy));
    const storeBy = tagged ? await this.join(lease, pending.keepMs, tags, inheritedTags) : undefined;
    return patiently(() => this.leases.commit({ lease, pending, storeBy, superseded }));
  }

  /** It joins the index as an absent value would, so that an invalidation of a tag or an input ends its backoff. */
  private async writeFailure(
    { handler }: Call,
    lease: RedisLease,
    { error, inheritedTags }: LoadResult & { kind: 'failed' },
  ): Promise<LeaseEnd> {
    const { backoff } = handler;
    const tags = tagsOfFailure(handler, lease);
    const tagged = tags.length > 0 || inheritedTags !== undefined;
    const tagsInvalidated = tagged && (await this.join(lease, backoff.max, tags, inheritedTags)) === 0;
    return patiently(() => this.leases.fail(lease, { error, backoff, tagsInvalidated }));
  }

  /** A refresh was asked for during the load, which began too early to count as that. */
  private refreshAgain({ key }: Loader, { name, params }: Lease): Promise<unknown> {
    const { producer, reports } = this.services;
    return producer
      .enqueue(key, 'refresh', { key: name, reason: 'manual', params: key.naming.pack(params), seen: 0 })
      .catch((error) => reports.failed('asking for a refresh', error));
  }

  /**
   * Readers fall back on the entry that 0.1.0 stored under another name. It would come back when the new one is
   * invalidated through a tag or an input that the old one lacks.
   */
  private dropLegacyEntry({ key }: Loader, legacy: string): Promise<unknown> {
    const { cache, names } = this.services.connections;
    return cache.run((client) => client.unlink(names.entries(key)(legacy)));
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

function tagsOfFailure({ key }: Loader, { params }: Lease): readonly string[] {
  try {
    return tagsOf(key, params, undefined);
  } catch {
    // The tags function returns something that is not a list of tags, which may be the very failure.
    return [];
  }
}

/** A result cost an origin call, so an outage is waited out for as long as its lease would last. */
function patiently<T>(write: () => Promise<T>, giveUpAt?: number): Promise<T> {
  return write().catch(async (error: ForewarmError) => {
    const until = giveUpAt ?? monotonicNow() + LEASE_MS;
    if (error.code !== 'REDIS_UNAVAILABLE' || monotonicNow() > until) throw error;
    await sleep(RETRY_MS);
    return patiently(write, until);
  });
}
