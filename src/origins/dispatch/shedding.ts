/** The oldest miss of an overloaded pattern, which is served newest first. */
export interface OldestMiss {
  readonly waitedMs: number;
  readonly leftMs: number;
  /** How many misses go before it. */
  readonly ahead: number;
}

/** How a pattern's backlog of misses moves. */
export interface Flow {
  readonly arrivalsPerMs: number;
  readonly takenPerMs: number;
  /** The most that the origin is likely to take. */
  readonly turnsPerMs: number;
  /** Under a rate limit, how many keys each span can take. */
  readonly quota?: { readonly keys: number; readonly perMs: number } | undefined;
}

/** A burst looks like an overload until it has left the window of the rates. So every miss gets this long. */
const GRACE = { shareOfWait: 0.3, leastMs: 1400 };
/** A backlog is served from both ends while it would clear within this share of a wait. */
const SAFE_SHARE_OF_WAIT = 0.5;
const GROWTH = { factor: 1.05, perMs: 0.001 };

/**
 * Whether a backlog is more than the origin can clear: it grows, or is too long already. A caller that keeps
 * a hundred reads in flight has a backlog that does neither, and every one of its reads must be served.
 */
export function isFallingBehind(size: number, waitMs: number, flow: Flow): boolean {
  const grows = flow.arrivalsPerMs > flow.takenPerMs * GROWTH.factor + GROWTH.perMs;
  return size > 0 && (grows || size > turnsWithin(waitMs * SAFE_SHARE_OF_WAIT, flow));
}

/** Whether a miss should be refused now, because its turn will not come before its deadline. */
export function missesItsTurn({ waitedMs, leftMs, ahead }: OldestMiss, flow: Flow): boolean {
  if (ahead === 0 || waitedMs < Math.max(GRACE.leastMs, GRACE.shareOfWait * (waitedMs + leftMs)))
    return false;
  return ahead + flow.arrivalsPerMs * leftMs > turnsWithin(leftMs, flow);
}

function turnsWithin(ms: number, { turnsPerMs, quota }: Flow): number {
  return Math.min(turnsPerMs * ms, quota ? quota.keys * Math.ceil(ms / quota.perMs) : Infinity);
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
