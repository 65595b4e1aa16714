import { setTimeout as sleep } from 'node:timers/promises';
import { epochOf, readHeader } from '../entries/header.js';
import { pendingEntry } from '../entries/pending-entry.js';
import type { ForewarmError } from '../errors.js';
import type { Invalidator } from '../invalidation/invalidator.js';
import { JOIN_MARGIN_MS, type TagPosition, UNTAGGED } from '../invalidation/tag-index.js';
import { tagsOf } from '../keys/tags.js';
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
import type { LoadReports } from './load-reports.js';
import type { LoadRequest } from './load-request.js';
import type { Lease, LoadStore, Skip } from './load-store.js';
import type { LoadResult } from './origin-call.js';

const RETRY_MS = 100;

export interface RedisLease extends Lease, LeaseRef {
  /** Where the tag index stood before the load began. */
  readonly position: TagPosition;
  /** Redis time minus the monotonic clock, at the least. */
  readonly offset: number;
}

export interface RedisStoreServices {
  readonly connections: Connections;
  readonly invalidator: Invalidator;
  readonly producer: Producer;
  readonly routes: Routes;
  readonly reports: LoadReports;
}

/** Loads under leases in Redis: claims a key, and then enters its result in the tag index and commits it. */
export class RedisStore implements LoadStore<RedisLease> {
  private readonly services: RedisStoreServices;
  private readonly leases: Leases;
  private readonly renewer: LeaseRenewer;
  private readonly tokens = new Tokens();
  /** That of the tag index at the last claim. */
  private epoch: number | undefined;

  constructor(services: RedisStoreServices) {
    this.services = services;
    this.leases = new Leases(services.connections.cache);
    this.renewer = new LeaseRenewer(this.leases, (error) =>
      services.reports.failed('renewing leases', error),
    );
  }

  /**
   * A tagged key's token names the epoch of the tag index. That hardly ever changes, so the claim goes out
   * with the last one while the index is being read, and is made again if that was wrong.
   */
  async claim(handler: Loader, requests: readonly LoadRequest[]): Promise<(RedisLease | Skip)[]> {
    if (handler.key.tags === undefined) return this.claimIn(handler, requests, 0, UNTAGGED);
    const reading = this.services.invalidator.index.begin(handler.timeout);
    this.epoch ??= (await reading).epoch;
    return this.claimIn(handler, requests, this.epoch, reading);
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

  release(leases: RedisLease[]): Promise<unknown> {
    for (const lease of leases) this.renewer.remove(lease);
    return Promise.all(leases.map((lease) => this.leases.release(lease)));
  }

  markIsolated(lease: RedisLease): Promise<unknown> {
    return this.leases.renew(lease, true);
  }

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
      this.epoch = position.value.epoch;
      return this.claimIn(handler, requests, this.epoch, position.value);
    }
    const now = monotonicNow();
    return requests.map((request, index) => {
      const reply = replies.value[index] as Grant | Denial;
      if (typeof reply === 'string') return { skipped: reply };
      if (reply instanceof Error) return { skipped: 'backoff', quarantine: reply };
      return this.hold(handler, request, refs[index] as LeaseRef, reply, position.value, now);
    });
  }

  private hold(
    handler: Loader,
    request: LoadRequest,
    { entryKey, token, readers }: LeaseRef,
    grant: Grant,
    position: TagPosition,
    now: number,
  ): RedisLease {
    if (grant.takenOver) this.services.reports.takenOver(handler, request);
    const lease: RedisLease = {
      request,
      name: request.name,
      params: request.params,
      reason: grant.invalidated ? 'invalidated' : request.reason,
      previous: () => this.previous(handler, entryKey, position.epoch),
      queueMs: Math.max(0, now - request.askedAt),
      deaths: grant.deaths,
      entryKey,
      token,
      readers,
      position,
      offset: grant.now - now,
    };
    this.renewer.add(lease);
    return lease;
  }

  private async previous({ key }: Loader, entryKey: string, epoch: number): Promise<unknown> {
    const raw = await this.leases.entry(entryKey);
    const header = raw && readHeader(raw);
    // `invalidateTag` cannot trace an entry of a lost index to this load, which might store its value again.
    if (header && epochOf(raw) !== 0 && epochOf(raw) !== epoch) return undefined;
    try {
      return header && !header.absent ? key.values.decode(raw, header.bodyOffset) : undefined;
    } catch {
      return undefined;
    }
  }

  private async end(
    handler: Loader,
    lease: RedisLease,
    result: LoadResult,
    loadMs: number,
  ): Promise<LoadOutcome> {
    const { producer, reports } = this.services;
    try {
      const { outcome, again } = await this.write(handler, lease, result, loadMs);
      if (outcome === 'lost' && loadMs > LEASE_MS && (result.kind !== 'cancelled' || lease.lost)) {
        await this.leases.extendTakeover(lease, Math.min(loadMs, handler.timeout));
      }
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
      const tagged = result.tags.length > 0;
      const pending = pendingEntry(
        key,
        result,
        { loadMs, queueMs: lease.queueMs },
        tagged ? lease.position.epoch : 0,
      );
      const storeBy = tagged ? await this.join(lease, pending.keepMs, result.tags) : undefined;
      const superseded = this.services.routes.isSuperseded(key);
      return patiently(() => this.leases.commit({ lease, pending, storeBy, superseded }));
    }
    if (result.kind === 'failed') {
      // It joins the index as an absent value would, so that `invalidateTag` ends its backoff too.
      const tags = tagsOfFailure(handler, lease);
      const tagsInvalidated = tags.length > 0 && (await this.join(lease, backoff.max, tags)) === 0;
      return patiently(() => this.leases.fail(lease, { error: result.error, backoff, tagsInvalidated }));
    }
    await patiently(() => this.leases.release(lease));
    return { outcome: 'lost', again: false };
  }

  /**
   * Gives the latest Redis time at which the result may be stored, since it must not outlive its place in the
   * index; or 0 if it has no place there, and is for its readers alone.
   */
  private async join(lease: RedisLease, keepMs: number, tags: readonly string[]): Promise<number> {
    const storeBy = Math.floor(monotonicNow() + lease.offset) + JOIN_MARGIN_MS;
    try {
      return (await this.services.invalidator.index.join(lease.position, lease.entryKey, keepMs, tags))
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
