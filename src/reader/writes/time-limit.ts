import { settlesWithin } from '../../deadline.js';
import { unavailable } from '../../redis/connection.js';

/** Several steps, each within its own timeout, may still add up to more than a call may take. */
export async function inTime<Result>(steps: Promise<Result>, allowedMs: number): Promise<Result> {
  if (!(await settlesWithin(steps, allowedMs))) throw unavailable('it answers too slowly');
  return steps;
}
