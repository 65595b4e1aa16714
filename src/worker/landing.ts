import { setTimeout as sleep } from 'node:timers/promises';
import { writeEntry } from '../core/entry.js';
import type { ForewarmError } from '../core/errors.js';
import type { LoadOutcome } from '../core/events.js';
import { grace, jittered } from '../core/freshness.js';
import type { LoadResult } from '../load/call.js';
import type { Loader } from '../load/handler.js';
import { LEASE_MS, type Lease, type Leases } from '../store/leases.js';

const RETRY_MS = 100;

/** Writes what an origin call gave for one key, under that key's lease. */
export class Landing {
  private readonly leases: Leases;

  constructor(leases: Leases) {
    this.leases = leases;
  }

  /** A result cost an origin call, so a short outage is waited out rather than letting it go. */
  async land(handler: Loader, lease: Lease, result: LoadResult, delta: number): Promise<LoadOutcome> {
    let giveUpAt: number | undefined;
    for (;;) {
      try {
        return await this.write(handler, lease, result, delta);
      } catch (error) {
        giveUpAt ??= performance.now() + LEASE_MS;
        if ((error as ForewarmError).code !== 'REDIS_UNAVAILABLE' || performance.now() > giveUpAt)
          throw error;
        await sleep(RETRY_MS);
      }
    }
  }

  private async write(
    handler: Loader,
    lease: Lease,
    result: LoadResult,
    delta: number,
  ): Promise<LoadOutcome> {
    if (result.kind === 'failed') return this.leases.fail(lease, result.error, handler.backoff);
    if (result.kind === 'cancelled') {
      await this.leases.release(lease);
      return 'lost';
    }
    const { policy } = handler.key;
    const { body } = result;
    const longest = body === undefined ? policy.absentTtl : policy.ttl;
    const ttl = jittered(longest, policy, Math.random());
    const keepMs = longest === 0 ? 0 : ttl + (body === undefined ? 0 : grace(policy));
    const verdict = await this.leases.commit(lease, writeEntry({ body, ttl, delta }), keepMs);
    if (verdict === 'lost') return verdict;
    return body === undefined ? 'absent' : 'stored';
  }
}
