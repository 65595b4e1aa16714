import type { Call, Violation } from './records.js';

/** For the other work in its process, and waits for a core that are too short to measure. */
const TIMER_SLACK_MS = 100;

/** Guarantee 6. */
export function checkSettling(call: Call): Violation | undefined {
  const problem = problemOf(call);
  return problem === undefined ? undefined : { guarantee: 6, problem, records: [call] };
}

function problemOf({ failure, began, ended, limit, starved = 0 }: Call): string | undefined {
  if (failure?.kind === 'unsettled') return 'A call never settled';
  if (failure?.kind === 'uncoded') return 'A call failed without a code';
  return ended - began - starved > limit + TIMER_SLACK_MS ? 'A call settled after its deadline' : undefined;
}
