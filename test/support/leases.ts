import { stateKey } from '../../src/redis/names.js';
import type { Rig } from './rig.js';

const HOLDS_LEASE = `return redis.call('MGET', KEYS[1])[1] or redis.call('HGET', KEYS[1], 'token')`;

/** The names of the state keys that hold a lease. */
export async function leases(rig: Rig): Promise<string[]> {
  const names = await rig.keys(stateKey(`${rig.prefix}:{*`));
  const held = await Promise.all(names.map((name) => rig.redis.eval(HOLDS_LEASE, 1, name)));
  return names.filter((_, index) => held[index]);
}
