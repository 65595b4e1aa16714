import { Names } from '../../src/redis/names.js';
import type { Rig } from './rig.js';

/** The Redis keys of a test's tag index. */
export function tagIndex(rig: Rig) {
  const [meta = '', members = '', expiry = '', stamps = '', sweeps = ''] = new Names(rig.prefix).tags;
  return { meta, members, expiry, stamps, sweeps };
}
