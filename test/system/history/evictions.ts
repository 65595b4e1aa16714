import { setTimeout as sleep } from 'node:timers/promises';
import { command } from '../../../scripts/redis-topologies.js';
import { stateKey } from '../../../src/redis/names.js';
import type { Deployment } from './deployment.js';
import type { FaultContext } from './run.js';

const PATTERN = 'evicted';
const EVERY_MS = 50;
const DELETE_MATCHES = `#!lua flags=allow-cross-slot-keys
for _, name in ipairs(redis.call('KEYS', ARGV[1])) do redis.call('DEL', name) end`;

/**
 * Evicts one pattern's leases again and again. Without a lost lease no commit ever needs its token.
 * The other patterns keep theirs, so that no overlap is excused there.
 */
export function evictLeases(deployment: Deployment): (context: FaultContext) => Promise<void> {
  return async ({ signal, losingLeases }) => {
    const primaries = await deployment.withRole('master');
    const leases = stateKey(`*{*${PATTERN}:*`);
    const evict = () =>
      Promise.all(primaries.map((server) => command(server, 'EVAL', DELETE_MATCHES, 0, leases)));
    while (!signal.aborted) {
      await losingLeases(evict, PATTERN);
      await sleep(EVERY_MS);
    }
  };
}
