import type { Run } from '../harness/fleet.js';

/**
 * Counts the reads during which an origin call for their key ended. The libraries do not say whether a read
 * waited, so all are judged from outside. A hit that happens to span the end of a refresh counts too.
 */
export function countWaits({ reads, calls }: Run): number {
  const endsById = new Map<number, number[]>();
  for (const { id, endedAt } of calls) {
    if (endedAt !== undefined) endsById.set(id, [...(endsById.get(id) ?? []), endedAt]);
  }
  return reads.filter(({ id, startedAt, latencyMs }) =>
    endsById.get(id)?.some((endedAt) => endedAt >= startedAt && endedAt <= startedAt + latencyMs),
  ).length;
}
