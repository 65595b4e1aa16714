import { stateKey } from '../../src/redis/names.js';
import type { Rig } from './rig.js';

/** The names of the state keys that hold a lease. */
export async function leases(rig: Rig): Promise<string[]> {
  const names = await rig.keys(stateKey(`${rig.prefix}:{*`));
  const held = await Promise.all(names.map((name) => rig.redis.hexists(name, 'token')));
  return names.filter((_, index) => held[index]);
}
