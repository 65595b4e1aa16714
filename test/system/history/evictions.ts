import { setTimeout as sleep } from 'node:timers/promises';
import { command } from '../../../scripts/redis-topologies.js';
import type { Deployment } from './deployment.js';
import type { FaultContext } from './run.js';

const PATTERN = 'evicted';
const EVERY_MS = 50;
const DELETE_MATCHES = `#!lua flags=allow-cross-slot-keys
for _, name in ipairs(redis.call('KEYS', ARGV[1])) do redis.call('DEL', name) end`;

/**
 * Evicts one pattern's leases and entries again and again. Without a lost lease no commit ever needs its token,
 * and values made from an evicted entry must still be reached. The other patterns keep theirs, so that no overlap is excused there.
 */
export function evictLeases(deployment: Deployment): (context: FaultContext) => Promise<void> {
  return async ({ signal, losingLeases }) => {
    const primaries = await deployment.withRole('master');
    const entriesAndStates = `*{${PATTERN}:*[0-9s]`;
    const evict = () =>
      Promise.all(primaries.map((server) => command(server, 'EVAL', DELETE_MATCHES, 0, entriesAndStates)));
    while (!signal.aborted) {
      await losingLeases(evict, PATTERN);
      await sleep(EVERY_MS);
    }
  };
}
