import prettyMs from 'pretty-ms';
import type { Ranked } from '../../observability/top-keys.js';
import type { PatternReport } from '../fleet/patterns.js';
import type { OriginState } from '../fleet/status.js';
import type { Verdict } from './finding.js';

/** With this many among the most missed, the misses are a long tail and not a few keys' expiries. */
export const MANY_MISSED_KEYS = 200;
/** Fewer of anything is chance. */
const LEAST_EVIDENCE = 3;
/** A key that is served for longer cannot run out three times in ten minutes: its misses have another cause. */
const LONGEST_RECURRING_MS = 300_000;
const BEHIND_MS = 10_000;

/** A pattern's keys that are missed most, and that fail most. */
export interface Suspects {
  readonly missed: readonly Ranked[];
  readonly failing: readonly Ranked[];
}

/** An origin that no worker serves is not behind: its patterns are `unserved`. */
export function* judgeOrigin(
  { origin, paused, waiting, oldestMs }: OriginState,
  served: boolean,
): Generator<Verdict> {
  if (paused) {
    yield {
      level: 'problem',
      check: 'paused',
      origin,
      message: `The queue is paused, with ${waiting} waiting`,
      cure: 'Resume it on the live page or in Bull Board',
    };
  } else if (served && oldestMs > BEHIND_MS) {
    yield {
      level: 'advice',
      check: 'behind',
      origin,
      message: `${waiting} waiting, the oldest for ${prettyMs(oldestMs)}`,
      cure: "Unless a warm is running: add workers, raise the origin's limits, or batch with loadMany",
    };
  }
}

/** `stranded` is the backlog of its origin, if no worker serves that. */
export function* judgePattern(
  report: PatternReport,
  { missed, failing }: Suspects,
  stranded: number,
): Generator<Verdict> {
  const { pattern, version, totals, lately, policy } = report;
  const refOf = (ranked: Ranked | undefined) => ranked && { key: ranked.name, pattern, version };
  if (report.workers === 0 && totals.reads + stranded > 0) {
    yield {
      level: 'problem',
      check: 'unserved',
      message: `No worker serves it on origin ${report.origin}. Reads in the last ten minutes: ${totals.reads}`,
      cure: 'Deploy a worker with a handler for this pattern, version and origin',
    };
  }
  if (lately.failed >= LEAST_EVIDENCE && lately.failed > lately.loads * 0.05) {
    const [example] = failing;
    yield {
      level: 'problem',
      check: 'failing',
      message: `${lately.failed} of ${lately.loads} loads failed lately${example?.error ? `, such as with ${example.error}` : ''}`,
      key: refOf(example),
      cure: `See the failing keys (forewarm top --by failures)${policy.staleIfError ? '' : '. staleIfError would serve the old value meanwhile'}`,
    };
  }
  if (
    report.workers > 0 &&
    lately.errors >= LEAST_EVIDENCE &&
    lately.errors > lately.reads * 0.01 &&
    lately.failed === 0
  ) {
    yield {
      level: 'problem',
      check: 'reads-failing',
      message: `${lately.errors} of ${lately.reads} reads threw lately, though no load failed`,
      cure: "Their waits ran out, or they could not reach Redis. See the origin's backlog, and the readers' logs",
    };
  }
  // A crowd at one cold start makes many misses but one load. Only repeated loads point to expiries.
  const [worst] = missed;
  const recurring = missed.length < MANY_MISSED_KEYS && totals.lateLoads >= LEAST_EVIDENCE * missed.length;
  const expires = policy.ttl + policy.stale <= LONGEST_RECURRING_MS;
  if (worst && worst.count > 1 && recurring && expires && totals.waits > 0) {
    yield {
      level: 'advice',
      check: 'waits-at-expiry',
      key: refOf(worst),
      message: `Reads wait at each expiry, ${prettyMs(Math.round(totals.waitMs / totals.waits))} on average; most often for ${worst.name}`,
      cure: report.refreshAhead
        ? 'Set or lengthen stale, or lower minReadsPerMinute in refreshAhead'
        : 'Set or lengthen stale on the key, or set refreshAhead on its handler',
    };
  }
  const loadMs = Math.round(totals.callMs / totals.calls);
  const tightest = policy.wait > 0 && policy.wait < policy.ttl ? 'wait' : 'ttl';
  if (totals.calls >= LEAST_EVIDENCE && loadMs > policy[tightest] / 2) {
    yield {
      level: 'advice',
      check: 'slow-load',
      message: `A load takes ${prettyMs(loadMs)}, and ${tightest} is only ${prettyMs(policy[tightest])}`,
      cure: `Raise ${tightest}, or speed up the load`,
    };
  }
  if (totals.discarded >= LEAST_EVIDENCE && totals.discarded > totals.loads * 0.2) {
    yield {
      level: 'advice',
      check: 'discarded',
      message: `${totals.discarded} of ${totals.loads} loads were invalidated while they ran`,
      cure: 'See the keys rebuilt twice (forewarm top --by repeats). Write through with set, or use narrower tags',
    };
  }
  if (totals.lost + totals.takeovers >= LEAST_EVIDENCE) {
    yield {
      level: 'advice',
      check: 'lost-leases',
      message: `${totals.lost} loads lost their lease, and ${totals.takeovers} took one over`,
      cure: 'Look for workers that crash or block their event loop, and for evictions',
    };
  }
}
