/** The oldest miss of a backlog, which is served newest first. */
export interface OldestMiss {
  readonly waitedMs: number;
  readonly leftMs: number;
  /** How many misses go before it. */
  readonly ahead: number;
}

/** How a pattern's backlog of misses moves. */
export interface Flow {
  readonly arrivalsPerMs: number;
  /** The most that the origin is likely to take. */
  readonly turnsPerMs: number;
  /** Under a rate limit, how many keys each span can take. */
  readonly quota?: { readonly keys: number; readonly perMs: number } | undefined;
}

/** A burst looks like an overload at first, so every miss gets this share of its wait. */
const GRACE = 0.3;

/** Whether a miss should be refused now, because its turn will not come before its deadline. */
export function missesItsTurn({ waitedMs, leftMs, ahead }: OldestMiss, flow: Flow): boolean {
  if (ahead === 0 || waitedMs < GRACE * (waitedMs + leftMs)) return false;
  const { arrivalsPerMs, turnsPerMs, quota } = flow;
  const allowed = quota ? quota.keys * Math.ceil(leftMs / quota.perMs) : Infinity;
  return ahead + arrivalsPerMs * leftMs > Math.min(turnsPerMs * leftMs, allowed);
}

const WINDOW_MS = 1000;

/** Counts events over the last second. */
export class RecentRate {
  private total = 0;
  private readonly samples: { readonly at: number; readonly total: number }[] = [];

  add(count: number): void {
    this.total += count;
  }

  /** Call it several times a second. */
  perMs(now: number): number {
    const { samples, total } = this;
    samples.push({ at: now, total });
    while (now - (samples[1]?.at ?? now) >= WINDOW_MS) samples.shift();
    const [first = { at: now, total }] = samples;
    return (total - first.total) / Math.max(now - first.at, WINDOW_MS);
  }
}
