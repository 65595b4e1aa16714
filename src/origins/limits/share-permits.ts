import { leastBusy, mayTakeSlot } from '../dispatch/choose.js';

/** One pattern's claim to the origin's concurrency, in one process. */
export interface PermitClaim {
  readonly process: string;
  readonly slug: string;
  readonly wanted: number;
  /** Permits that Redis records for it. They stay taken until the process gives them up. */
  readonly held: number;
  readonly usual: number;
}

/** Permits that cannot be divided evenly pass from process to process this often. */
const ROTATION_MS = 250;

interface PatternTotal {
  readonly slug: string;
  running: number;
  readonly usual: number;
}

/**
 * Each claim's fair share of `limit`: first among the patterns, by the same rule as a worker's own slots, and
 * then among the processes. Every process works this out from the same records, so they agree.
 */
export function fairShares(limit: number, claims: readonly PermitClaim[], now: number): number[] {
  const totals = totalsOf(claims, () => 0);
  const demand = claims.reduce((sum, { wanted, usual }) => sum + Math.max(wanted, usual), 0);
  if (demand <= limit) return claims.map(({ wanted }) => wanted);
  const shares = claims.map((claim) => ({ claim, running: 0 }));
  const byName = shares.toSorted((a, b) => compare(a.claim, b.claim)).filter(({ claim }) => claim.wanted > 0);
  const first = Math.floor(now / ROTATION_MS) % byName.length;
  const inTurn = [...byName.slice(first), ...byName.slice(0, first)];

  for (;;) {
    const short = inTurn.filter(({ claim, running }) => running < claim.wanted);
    const slugs = new Set(short.map(({ claim }) => claim.slug));
    const able = Array.from(
      slugs,
      (slug) => totals.find((total) => total.slug === slug) as PatternTotal,
    ).filter((total) => mayTakeSlot(total, totals, limit));
    if (able.length === 0) return shares.map(({ running }) => running);
    const total = leastBusy(able);
    total.running++;
    leastBusy(short.filter(({ claim }) => claim.slug === total.slug)).running++;
  }
}

/** How many permits each claim of one process can have now: up to its share, from those that nobody holds. */
export function permitsToTake(
  limit: number,
  claims: readonly PermitClaim[],
  shares: readonly number[],
  process: string,
): number[] {
  const totals = totalsOf(claims, ({ held }) => held);
  return claims.map((claim, index) => {
    const total = totals.find(({ slug }) => slug === claim.slug) as PatternTotal;
    let { held } = claim;
    while (
      claim.process === process &&
      held < (shares[index] as number) &&
      mayTakeSlot(total, totals, limit)
    ) {
      held++;
      total.running++;
    }
    return held;
  });
}

/** Whether a pattern could take one more permit, after `ahead` others that it is about to ask for. */
export function mayTakePermit(
  limit: number,
  claims: readonly PermitClaim[],
  slug: string,
  ahead: number,
): boolean {
  const totals = totalsOf(
    [...claims, { process: '', slug, wanted: 0, held: ahead, usual: 0 }],
    ({ held }) => held,
  );
  return mayTakeSlot(totals.find((total) => total.slug === slug) as PatternTotal, totals, limit);
}

/**
 * The processes that a sync would change: they hold more than their share and do not know it, or can take a
 * permit. A free one that is kept for another pattern does not count, or two that want it would tell each other
 * without end.
 */
export function processesToTell(
  limit: number,
  claims: readonly (PermitClaim & { readonly share: number })[],
  shares: readonly number[],
): string[] {
  const totals = totalsOf(claims, ({ held }) => held);
  const outOfDate = claims.filter(({ slug, held, share: known }, index) => {
    const share = shares[index] as number;
    if (share <= held) return share < Math.min(held, known);
    return mayTakeSlot(totals.find((total) => total.slug === slug) as PatternTotal, totals, limit);
  });
  return [...new Set(outOfDate.map(({ process }) => process))];
}

function totalsOf(claims: readonly PermitClaim[], runningOf: (claim: PermitClaim) => number): PatternTotal[] {
  const totals = new Map<string, PatternTotal>();
  for (const claim of claims) {
    const { slug } = claim;
    const { running, usual } = totals.get(slug) ?? { running: 0, usual: 0 };
    // A light pattern's requests go round the workers, and each of them has lately needed one slot for it.
    const together = Math.max(usual, claim.usual, usual + claim.usual - 1);
    totals.set(slug, { slug, running: running + runningOf(claim), usual: together });
  }
  return [...totals.values()];
}

function compare(a: PermitClaim, b: PermitClaim): number {
  return `${a.process} ${a.slug}` < `${b.process} ${b.slug}` ? -1 : 1;
}
