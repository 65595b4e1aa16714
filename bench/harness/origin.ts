import { setTimeout as sleep } from 'node:timers/promises';
import type { Load } from './contender.js';
import { epochMs } from './meters/clock.js';

export interface OriginCall {
  id: number;
  /** Epoch milliseconds. */
  startedAt: number;
  endedAt?: number;
  /** Calls running once this one had begun, itself included. */
  running: number;
  runningForKey: number;
}

export interface Origin {
  load: Load;
  calls: OriginCall[];
}

/** Counts calls where they arrive, so that no figure rests on what a contender says of itself. */
export function countingOrigin(find: (id: number) => unknown, addedLatencyMs: number): Origin {
  const calls: OriginCall[] = [];
  const runningByKey = new Map<number, number>();
  let running = 0;

  function count(id: number, change: number): number {
    running += change;
    const forKey = (runningByKey.get(id) ?? 0) + change;
    runningByKey.set(id, forKey);
    return forKey;
  }

  async function load(id: number): Promise<unknown> {
    const runningForKey = count(id, 1);
    const call: OriginCall = { id, startedAt: epochMs(), running, runningForKey };
    calls.push(call);
    try {
      if (addedLatencyMs > 0) await sleep(addedLatencyMs);
      return await find(id);
    } finally {
      call.endedAt = epochMs();
      count(id, -1);
    }
  }

  return { load, calls };
}
