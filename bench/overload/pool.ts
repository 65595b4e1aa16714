import { setTimeout as sleep } from 'node:timers/promises';
import type { Load } from '../harness/contender.js';

export interface Pool {
  connections: number;
  queryMs: number;
  /** How long a call waits for a connection before it fails, as with pg's `connectionTimeoutMillis`. */
  timeoutMs: number;
}

/** A database behind a connection pool. Calls wait in order of arrival, and run even if their caller has left. */
export function pooled(find: (id: number) => unknown, { connections, queryMs, timeoutMs }: Pool): Load {
  // Every query takes the same time, so the connections come free in the order they were taken.
  const freeAt: number[] = Array(connections).fill(0);
  // Calls that still wait when a run ends do not keep the process alive.
  const wait = (ms: number): Promise<void> => sleep(ms, undefined, { ref: false });

  return async (id) => {
    const now = performance.now();
    const waitMs = Math.max(0, (freeAt[0] as number) - now);
    if (waitMs > timeoutMs) {
      await wait(timeoutMs);
      throw new Error('No connection came free');
    }
    freeAt.shift();
    freeAt.push(now + waitMs + queryMs);
    await wait(waitMs + queryMs);
    return find(id);
  };
}
