import { performance } from 'node:perf_hooks';

/** Suspending and resuming a host takes longer than this on the process's own clock. */
const CHECK_EVERY_MS = 1;

let slept = 0;
let checkedAt = Number.NEGATIVE_INFINITY;
/** The most that the wall clock can have been ahead of `performance.now()` at the last check. */
let wallLead = Number.POSITIVE_INFINITY;

/**
 * Milliseconds on a clock that never goes back and, unlike `performance.now()`, runs on while the host sleeps.
 * Sleep shows only as a jump of the wall clock, so setting that forward counts too: things then expire early.
 */
export function monotonicNow(): number {
  const awake = performance.now();
  if (Math.abs(awake - checkedAt) >= CHECK_EVERY_MS) countSleep(awake);
  return awake + slept;
}

/** How much of `monotonicNow()` came from jumps of the wall clock, as of its last call. */
export function timeSlept(): number {
  return slept;
}

/** The wall clock is read between two other readings, so that losing the core here is not taken for sleep. */
function countSleep(before: number): void {
  const wall = Date.now();
  checkedAt = performance.now();
  slept += Math.max(0, wall - checkedAt - wallLead);
  wallLead = wall + 1 - before;
}
