import type { Call, Violation } from './records.js';

/** A timer fires late by however long its process waits for a core. */
const TIMER_SLACK_MS = 100;

/** Guarantee 6. */
export function checkSettling(call: Call): Violation | undefined {
  const problem = problemOf(call);
  return problem === undefined ? undefined : { guarantee: 6, problem, records: [call] };
}

function problemOf({ failure, began, ended, limit }: Call): string | undefined {
  if (failure?.kind === 'unsettled') return 'A call never settled';
  if (failure?.kind === 'uncoded') return 'A call failed without a code';
  return ended - began > limit + TIMER_SLACK_MS ? 'A call settled after its deadline' : undefined;
}
