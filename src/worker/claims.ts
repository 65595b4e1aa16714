import { epochOf, readHeader } from '../entries/header.js';
import { type TagPosition, UNTAGGED } from '../invalidation/tag-index.js';
import { unpackParams } from '../keys/params.js';
import type { Claim, Lease } from '../leases/leases.js';
import { Tokens } from '../leases/tokens.js';
import { increment } from '../observability/counters.js';
import type { SkipCause } from '../observability/events.js';
import type { Loader } from '../origins/handler.js';
import type { Task } from '../origins/origin-call.js';
import type { Ask } from '../queue/job.js';
import type { Services } from './services.js';

/** A key whose lease this worker holds. */
export interface Claimed extends Task, Lease {
  readonly position: TagPosition;
  /** Redis time minus the monotonic clock, at the least. */
  readonly offset: number;
  readonly ask: Ask;
  readonly queueMs: number;
}

/** Turns a job's asks into tasks for a handler, for those keys that still need a load. */
export class Claims {
  private readonly services: Services;
  private readonly tokens = new Tokens();

  constructor(services: Services) {
    this.services = services;
  }

  async claim(handler: Loader, asks: readonly Ask[]): Promise<{ claimed: Claimed[]; skipped: SkipCause[] }> {
    const { leases, tags, queueTime, reporter, connections, failureCounts } = this.services;
    const entryKeyOf = connections.names.entries(handler.key);
    const position = handler.key.tags ? await tags.begin(handler.timeout) : UNTAGGED;
    const wanted = asks.map((ask) => ({
      ask,
      seen: ask.seen,
      onlyIfWanted: ask.waiting === true,
      params: unpackParams(ask.params),
      entryKey: entryKeyOf(ask.key),
      token: this.tokens.next(position.epoch),
    }));
    const replies = await leases.claim(wanted);

    const claimed: Claimed[] = [];
    const skipped: SkipCause[] = [];
    const repliedAt = performance.now();
    const queueNow = queueTime.now();
    wanted.forEach(({ ask, params, entryKey, token }, index) => {
      const { verdict, now, invalidated, takenOver } = replies[index] as Claim;
      const { key, reason } = ask;
      if (verdict !== 'granted') {
        skipped.push(verdict);
        increment(reporter.countersOf(handler.key).skips, verdict);
        if (reporter.listening)
          reporter.emit({ type: 'skip', pattern: handler.key.pattern, key, reason, cause: verdict });
        return;
      }
      if (takenOver) {
        reporter.countersOf(handler.key).takeovers++;
        failureCounts.add(handler.key, 'repeats', { name: key, params });
      }
      claimed.push({
        ask,
        name: key,
        params,
        reason: invalidated ? 'invalidated' : reason,
        previous: () => this.previous(handler, entryKey, position.epoch),
        entryKey,
        token,
        position,
        offset: now - repliedAt,
        queueMs: Math.max(0, queueNow - ask.at),
      });
    });
    return { claimed, skipped };
  }

  private async previous({ key }: Loader, entryKey: string, epoch: number): Promise<unknown> {
    const raw = await this.services.leases.entry(entryKey);
    const header = raw && readHeader(raw);
    // `invalidateTag` cannot trace an entry of a lost index to this load, which might store its value again.
    if (header && epochOf(raw) !== 0 && epochOf(raw) !== epoch) return undefined;
    try {
      return header && !header.absent ? key.values.decode(raw, header.bodyOffset) : undefined;
    } catch {
      return undefined;
    }
  }
}
