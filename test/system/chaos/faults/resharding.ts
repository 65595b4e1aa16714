import { setTimeout as sleep } from 'node:timers/promises';
import slotOfKey from 'cluster-key-slot';
import type { RedisServer } from '../../../../scripts/redis-server.js';
import { command } from '../../../../scripts/redis-topologies.js';
import { type Fault, pick } from './fault.js';

const SLOTS_MOVED = 8;
const KEYS_AT_A_TIME = 10;
/** Long enough for calls to meet a slot that is half moved. */
const STEP_MS = 20;

/** The steps of `redis-cli --cluster reshard`, for one slot. */
async function moveSlot(
  slot: number,
  from: RedisServer,
  to: RedisServer,
  primaries: RedisServer[],
): Promise<void> {
  const [fromId, toId] = await Promise.all([from, to].map((server) => command(server, 'CLUSTER', 'MYID')));
  await command(to, 'CLUSTER', 'SETSLOT', slot, 'IMPORTING', String(fromId));
  await command(from, 'CLUSTER', 'SETSLOT', slot, 'MIGRATING', String(toId));
  for (;;) {
    await sleep(STEP_MS);
    const keys = (await command(from, 'CLUSTER', 'GETKEYSINSLOT', slot, KEYS_AT_A_TIME)) as string[];
    if (keys.length === 0) break;
    await command(from, 'MIGRATE', '127.0.0.1', to.port, '', 0, 5000, 'KEYS', ...keys);
  }
  for (const server of new Set([to, from, ...primaries])) {
    await command(server, 'CLUSTER', 'SETSLOT', slot, 'NODE', String(toId));
  }
}

export const reshardingFaults = {
  resharding: {
    on: ['cluster'],
    async inflict(scene) {
      const primaries = await scene.withRole('master');
      const from = pick(scene, primaries);
      const to = pick(
        scene,
        primaries.filter((server) => server !== from),
      );
      const keys = (await command(from, 'KEYS', '*')) as string[];
      const slotsInUse = [...new Set(keys.map((key) => slotOfKey(key)))];
      for (const slot of scene.random.shuffle(slotsInUse).slice(0, SLOTS_MOVED))
        await moveSlot(slot, from, to, primaries);
    },
  },
} satisfies Record<string, Fault>;
