import { setTimeout as sleep } from 'node:timers/promises';
import { draft, type Prepared } from '../core/draft.js';
import type { ForewarmError } from '../core/errors.js';
import type { LoadOutcome } from '../core/events.js';
import type { Reporter } from '../core/reporter.js';
import type { LoadResult } from '../load/call.js';
import type { Loader } from '../load/handler.js';
import { LEASE_MS, type Lease, type Leases } from '../store/leases.js';
import { JOIN_MARGIN_MS, type TagIndex, type TagPosition } from '../store/tags.js';

const RETRY_MS = 100;

export interface Grant extends Lease {
  readonly position: TagPosition;
  /** Redis time minus the monotonic clock, at the least. */
  readonly offset: number;
}

export interface Landed {
  readonly outcome: LoadOutcome;
  /** A refresh was asked for during the load, and still has to happen. */
  readonly again: boolean;
}

/** Writes what an origin call gave for one key, under that key's lease. */
export class Landing {
  private readonly leases: Leases;
  private readonly tags: TagIndex;
  private readonly reporter: Reporter;

  constructor(leases: Leases, tags: TagIndex, reporter: Reporter) {
    this.leases = leases;
    this.tags = tags;
    this.reporter = reporter;
  }

  /** A result cost an origin call, so a short outage is waited out rather than letting it go. */
  async land(handler: Loader, grant: Grant, result: LoadResult, delta: number): Promise<Landed> {
    let giveUpAt: number | undefined;
    for (;;) {
      try {
        if (result.kind === 'loaded') return await this.commit(handler, grant, result, delta);
        if (result.kind === 'failed') return await this.leases.fail(grant, result.error, handler.backoff);
        await this.leases.release(grant);
        return { outcome: 'lost', again: false };
      } catch (error) {
        giveUpAt ??= performance.now() + LEASE_MS;
        if ((error as ForewarmError).code !== 'REDIS_UNAVAILABLE' || performance.now() > giveUpAt)
          throw error;
        await sleep(RETRY_MS);
      }
    }
  }

  private async commit(handler: Loader, grant: Grant, prepared: Prepared, delta: number): Promise<Landed> {
    const { tags, body } = prepared;
    const next = draft(handler.key, prepared, delta, tags.length > 0 ? grant.position.epoch : 0);
    const storeBy = tags.length > 0 ? await this.join(grant, next.keepMs, tags) : undefined;
    const landed = await this.leases.commit(grant, next, storeBy);
    return landed.outcome === 'stored' && body === undefined ? { ...landed, outcome: 'absent' } : landed;
  }

  /** Gives the latest time at which the entry may be stored, since it must not outlive its place in the index. */
  private async join(grant: Grant, keepMs: number, tags: readonly string[]): Promise<number> {
    const storeBy = Math.floor(performance.now() + grant.offset) + JOIN_MARGIN_MS;
    try {
      return (await this.tags.join(grant.position, grant.entryKey, keepMs, tags)) ? storeBy : 0;
    } catch (error) {
      // The waiters can still have the value.
      this.reporter.failed('indexing tags', error);
      return 0;
    }
  }
}
