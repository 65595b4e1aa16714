/*
 * Some origins slow down as calls are added, so that one burst leaves them too slow ever to catch up. The
 * cure is fewer calls, across the whole fleet. But an origin that is simply slower today looks the same, and
 * fewer calls would harm it. So a cut is a trial: it stays only if calls then get quicker.
 */

/** The fleet's limit, as Redis holds it. */
export interface AdaptiveLimit {
  /** Undefined once it has been lifted. */
  readonly limit?: number | undefined;
  /** How many calls ran before the first cut. Back at that number, the limit is lifted. */
  readonly ceiling?: number | undefined;
  /** While a cut is on trial, the slowdown that led to it. */
  readonly trial?: number | undefined;
  /** The origin is just slower, and every worker is to learn its usual speed anew. */
  readonly rebase?: boolean | undefined;
}

/** A slowdown is a call's duration as a multiple of what is usual for such a call. */
export interface Observations {
  /** Of the calls that began under the present limit, in the order that they ended. */
  readonly slowdowns: readonly number[];
  /** Of the calls that began before it, and ended under it. */
  readonly earlier: readonly number[];
  /** Whether any request waits for a slot. */
  readonly queueing: boolean;
  readonly running: number;
}

const NORMAL = 2;
const SLOW = 3;
const CUT = 4;
const GROWTH = 1.25;
const LEAST_LIMIT = 2;
const SAMPLES = { least: 12, most: 48 };

/** The limit that should follow, or undefined to leave it as it is. */
export function nextLimit(current: AdaptiveLimit, seen: Observations): AdaptiveLimit | undefined {
  const { limit, trial, ceiling = seen.running } = current;
  // The first calls to end are the quick ones, so a verdict waits for two rounds of the slots.
  const needed = Math.min(Math.max(SAMPLES.least, 2 * (limit ?? 0)), SAMPLES.most);
  if (seen.slowdowns.length < needed) return undefined;
  const slowdown = median(seen.slowdowns.slice(-needed));
  const cut = (from: number): AdaptiveLimit => ({
    limit: Math.max(LEAST_LIMIT, Math.ceil(from / CUT)),
    ceiling,
    trial: slowdown,
  });

  if (limit === undefined)
    return seen.queueing && slowdown > SLOW && seen.running > CUT ? cut(seen.running) : undefined;
  if (slowdown > SLOW) {
    const helped = trial === undefined || slowdown * SLOW <= Math.max(trial, median(seen.earlier));
    return helped && limit > LEAST_LIMIT ? cut(limit) : { rebase: true };
  }
  if (!seen.queueing) return trial === undefined ? undefined : { limit, ceiling };
  const grown = slowdown > NORMAL ? limit : Math.ceil(limit * GROWTH);
  return grown < ceiling ? { limit: grown, ceiling } : {};
}

function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? 0;
}

/** Below this, a call's duration says more about this process than about the origin. */
const LEAST_BASELINE_MS = 10;
const FIRST_CALLS = 12;
const MEMORY_CALLS = 32;

/** How long each kind of call takes while the origin keeps up. */
export class Baselines {
  private readonly usual = new Map<string, { calls: number; ms: number }>();

  /** Gives the call's slowdown, once its kind has a baseline. `calm` tells that no request has had to wait. */
  observe(slug: string, keys: number, ms: number, calm: boolean): number | undefined {
    // A batch that is twice the size is another kind of call.
    const kind = `${slug} ${Math.floor(Math.log2(keys))}`;
    const usual = this.usual.get(kind) ?? { calls: 0, ms: 0 };
    const known = usual.calls >= FIRST_CALLS;
    const slowdown = ms / Math.max(usual.ms, LEAST_BASELINE_MS);
    if (calm || !known) {
      usual.calls++;
      usual.ms += (ms - usual.ms) / Math.min(usual.calls, MEMORY_CALLS);
      this.usual.set(kind, usual);
    }
    return known ? slowdown : undefined;
  }

  forget(): void {
    this.usual.clear();
  }
}
