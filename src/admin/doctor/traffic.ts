import prettyMs from 'pretty-ms';
import { slugOf } from '../../keys/key.js';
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

/** A pattern's keys that are missed most, that fail most, and that are quarantined. */
export interface Suspects {
  readonly missed: readonly Ranked[];
  readonly failing: readonly Ranked[];
  readonly quarantined: readonly string[];
}

/** An origin that no worker serves is not behind: its patterns are `unserved`. */
export function* judgeOrigin(
  { origin, paused, waiting, oldestMs, adaptiveLimit }: OriginState,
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
  if (adaptiveLimit !== undefined) {
    yield {
      level: 'advice',
      check: 'slowed',
      origin,
      message: `It slowed down as calls were added, so it gets only ${adaptiveLimit} at once`,
      cure: 'The limit rises again as it recovers. If this recurs, lower its concurrency',
    };
  }
}

/** What makes a pattern's reads fail now. */
export function* judgeFailures(
  report: PatternReport,
  { failing: [worst], quarantined }: Suspects,
  queue: OriginState,
  originServed: boolean,
): Generator<Verdict> {
  const { pattern, version, origin, workers, totals, lately, policy } = report;
  // Where other workers serve the origin, what waits there may be theirs.
  if (workers === 0 && (totals.reads > 0 || (!originServed && queue.waiting > 0))) {
    yield {
      level: 'problem',
      check: 'unserved',
      message: `No worker serves it on origin ${origin}. Reads in the last ten minutes: ${totals.reads}`,
      cure: 'Deploy a worker with a handler for this pattern, version and origin',
    };
  }
  for (const key of quarantined) {
    yield {
      level: 'problem',
      check: 'quarantined',
      message: `${key} is quarantined: three workers died while they loaded it`,
      key: { key, pattern, version },
      cure: 'Fix its handler or its data, then refresh or invalidate it',
    };
  }

  const example = worst?.error ? `, such as with ${worst.error}` : '';
  const key = worst && { key: worst.name, pattern, version };
  const meanwhile = policy.staleIfError ? '' : '. staleIfError would serve the old value meanwhile';
  if (queue.openBreakers.includes(slugOf(pattern, version))) {
    yield {
      level: 'problem',
      check: 'breaker',
      message: `Its breaker is open, since origin ${origin} fails${example}`,
      key,
      cure: `Repair the origin, and loads resume by themselves${meanwhile}`,
    };
  } else if (lately.failed >= LEAST_EVIDENCE && lately.failed > lately.loads * 0.05) {
    yield {
      level: 'problem',
      check: 'failing',
      message: `${lately.failed} of ${lately.loads} loads failed lately${example}`,
      key,
      cure: `See the failing keys (forewarm top --by failures)${meanwhile}`,
    };
  }

  const many = (reads: number): boolean => reads >= LEAST_EVIDENCE && reads > lately.reads * 0.01;
  if (many(lately.shed)) {
    yield {
      level: 'problem',
      check: 'shedding',
      message: `${lately.shed} of ${lately.reads} reads got OVERLOADED lately, from origin ${origin}`,
      cure: "Add workers, raise the origin's limits, or batch with loadMany",
    };
  } else if (many(lately.errors) && workers > 0 && lately.failed + quarantined.length === 0) {
    yield {
      level: 'problem',
      check: 'reads-failing',
      message: `${lately.errors} of ${lately.reads} reads threw lately, though no load failed`,
      cure: "Their waits ran out, or they could not reach Redis. See the origin's backlog, and the readers' logs",
    };
  }
}

/** What a pattern's settings could do better. */
export function* judgeTuning(report: PatternReport, { missed }: Suspects): Generator<Verdict> {
  const { pattern, version, totals, policy } = report;
  // A crowd at one cold start makes many misses but one load. Only repeated loads point to expiries.
  const [worst] = missed;
  const recurring = missed.length < MANY_MISSED_KEYS && totals.lateLoads >= LEAST_EVIDENCE * missed.length;
  const expires = policy.ttl + policy.stale <= LONGEST_RECURRING_MS;
  if (worst && worst.count > 1 && recurring && expires && totals.waits > 0) {
    yield {
      level: 'advice',
      check: 'waits-at-expiry',
      key: { key: worst.name, pattern, version },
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
