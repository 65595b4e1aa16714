import { readdirSync, readFileSync } from 'node:fs';
import { sum } from 'simple-statistics';

function isInFamily(pid: string, head: string): boolean {
  return pid === head || /^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] === head;
}

/**
 * Gives a clock, in ms, of the CPU time of a process and its children. Linux only. It reads `schedstat`,
 * since `stat` counts in steps longer than a query. A child that ends keeps the time last read for it,
 * which loses only its exit: a pooled connection idles for ten seconds before it is closed.
 */
export function familyCpuClock(head: number): () => number {
  const nsByPid = new Map<string, number>();
  return () => {
    for (const pid of readdirSync('/proc').filter((name) => /^\d+$/.test(name))) {
      try {
        if (isInFamily(pid, `${head}`))
          nsByPid.set(pid, Number.parseInt(readFileSync(`/proc/${pid}/schedstat`, 'utf8'), 10));
      } catch (error) {
        // Any other process may have ended since the listing.
        if (pid === `${head}`) throw error;
      }
    }
    return sum([...nsByPid.values()]) / 1e6;
  };
}
