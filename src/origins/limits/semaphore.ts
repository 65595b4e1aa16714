import type { Origin } from '../../keys/origin.js';
import type { OriginKeys } from '../../queue/names.js';
import { type PatternRecord, type ProcessRecord, totalOf } from '../../queue/process-record.js';
import type { Connection } from '../../redis/connection.js';
import { monotonicNow } from '../../redis/monotonic.js';
import { runScript } from '../../redis/scripts.js';
import type { Permits, Usage } from './limits.js';
import { fairShares, mayTakePermit, permitsToTake, processesToTell } from './share-permits.js';

/** Redis keeps a record for five seconds. A permit is not used to the very end of that. */
const TRUSTED_MS = 4000;
/** A load whose lease is gone is aborted at its next renewal. */
const LOADS_END_WITHIN_MS = 1500;
/** Work must resume within ten seconds of a wipe, whatever the rate limit's span. */
const LONGEST_WIPE_PAUSE_MS = 5000;

const NONE: Permits = { held: 0, share: 0 };

export interface Synced {
  readonly pausedMs: number;
  /** As Redis holds it, or ''. */
  readonly adaptiveLimit: string;
  /** The processes that can now take a permit, or should give one up. It may be this one. */
  readonly outOfDate: string[];
}

/**
 * This process's part in the semaphore that keeps an origin's concurrency across the fleet. A permit is kept
 * from one call to the next, so that behind a backlog a slot never waits for Redis. It is given up once it
 * is not needed, or is another process's fair share.
 */
export class Semaphore {
  /** As of the last sync. */
  others: ProcessRecord[] = [];
  syncedAt = -Infinity;
  private own: readonly PatternRecord[] = [];
  private sequence = 0;
  /** Redis time minus the monotonic clock. */
  private offset = 0;
  private readonly id: string;
  private readonly origin: Origin;
  private readonly connection: Connection;
  private readonly keys: OriginKeys;

  constructor(id: string, origin: Origin, connection: Connection, keys: OriginKeys) {
    this.id = id;
    this.origin = origin;
    this.connection = connection;
    this.keys = keys;
  }

  get everyone(): ProcessRecord[] {
    return [...this.others, { id: this.id, patterns: this.own }];
  }

  permits(slug: string): Permits {
    if (monotonicNow() - this.syncedAt > TRUSTED_MS) return NONE;
    return this.own.find((record) => record.slug === slug) ?? NONE;
  }

  /** As of the last sync. A permit that is free may be kept for another pattern. */
  hasPermitFor(slug: string, ahead: number, limit: number): boolean {
    return mayTakePermit(limit, this.claimsWith(this.own), slug, ahead);
  }

  /** Gives up the permits that are not needed, and asks for those that are. One call at a time. */
  async sync(usage: readonly Usage[], limit: number | undefined): Promise<Synced> {
    const kept = this.keep(usage, limit);
    // At once: from here on Redis may give the others to another process.
    this.own = kept;
    const asked = limit === undefined ? kept : this.take(kept, limit);
    const sentAt = monotonicNow();
    const [now, granted, pausedMs, adaptiveLimit, records] = await runScript<
      [number, number, number, string | null, string[]]
    >(this.connection, 'syncPermits', {
      keys: [this.keys.limits, this.keys.adaptiveLimit],
      args: [
        this.id,
        ++this.sequence,
        limit ?? 0,
        this.wipePauseMs(),
        ...this.argsOf(kept),
        ...this.argsOf(asked),
      ],
    });
    this.others = records.map((text) => JSON.parse(text));
    this.offset = now - sentAt;
    this.syncedAt = sentAt;
    const synced = { pausedMs, adaptiveLimit: adaptiveLimit ?? '' };
    if (limit === undefined) return { ...synced, outOfDate: [] };

    // It asked by old records. The new ones may show that a permit is reserved, or that more are free.
    const recorded = granted === 1 ? asked : kept;
    const due = this.take(kept, limit);
    this.own = due.map((record, index) => ({
      ...record,
      held: Math.min(record.held, recorded[index]?.held ?? 0),
    }));
    const outOfDate = this.othersOutOfDate(limit);
    if (due.some(({ held }, index) => held !== recorded[index]?.held)) outOfDate.push(this.id);
    return { ...synced, outOfDate };
  }

  /** This process's records with the permits that it goes on holding: those in use, and up to its share. */
  private keep(usage: readonly Usage[], limit: number | undefined): PatternRecord[] {
    const records = usage.map(({ turns, ...record }) => ({ ...record, held: turns, share: turns }));
    if (limit === undefined) return records;
    const shares = this.sharesOf(records, limit).slice(-records.length);
    return records.map((record, index) => {
      const share = shares[index] as number;
      const needed = Math.max(usage[index]?.turns ?? 0, share);
      return {
        ...record,
        share,
        held: Math.max(record.calling, Math.min(this.permits(record.slug).held, needed)),
      };
    });
  }

  /** The same records with the free permits that it may add. */
  private take(kept: readonly PatternRecord[], limit: number): PatternRecord[] {
    const shares = this.sharesOf(kept, limit);
    const held = permitsToTake(limit, this.claimsWith(kept), shares, this.id);
    const first = shares.length - kept.length;
    return kept.map((record, index) => ({
      ...record,
      share: shares[first + index] as number,
      held: held[first + index] as number,
    }));
  }

  private othersOutOfDate(limit: number): string[] {
    const processes = processesToTell(limit, this.claimsWith(this.own), this.sharesOf(this.own, limit));
    return processes.filter((process) => process !== this.id);
  }

  /** The other processes' shares come first, and then those of `own`. */
  private sharesOf(own: readonly PatternRecord[], limit: number): number[] {
    return fairShares(limit, this.claimsWith(own), monotonicNow() + this.offset);
  }

  private claimsWith(own: readonly PatternRecord[]): (PatternRecord & { process: string })[] {
    return [...this.others, { id: this.id, patterns: own }].flatMap(({ id, patterns }) =>
      patterns.map((record) => ({ ...record, process: id })),
    );
  }

  private argsOf(patterns: readonly PatternRecord[]): [number, string] {
    const record: ProcessRecord = { id: this.id, patterns };
    return [totalOf([record], 'held'), JSON.stringify(record)];
  }

  /** To a process that is just starting, a Redis that does not know the origin is new rather than wiped. */
  private wipePauseMs(): number {
    if (this.syncedAt === -Infinity) return 0;
    const { concurrency, rateLimit } = this.origin;
    return Math.max(
      concurrency ? LOADS_END_WITHIN_MS : 0,
      Math.min(rateLimit?.per ?? 0, LONGEST_WIPE_PAUSE_MS),
    );
  }
}
