import { setTimeout as sleep } from 'node:timers/promises';
import { command } from '../../../../scripts/redis-topologies.js';
import { LEASE_MS } from '../../../../src/invalidation/local-copies/holder-registry.js';
import { type Fault, pick, type Scene } from './fault.js';

const pickHolder = (scene: Scene) => pick(scene, scene.fleet.living('holder'));

/** From less than what is left of a lease to long enough for many writes to pass it. */
const drawSpan = ({ random }: Scene) => random.int(LEASE_MS / 2, 3 * LEASE_MS);

export const holderFaults = {
  'holder-killed': {
    async inflict(scene) {
      await pickHolder(scene).kill();
      await scene.fleet.add('holder');
    },
  },
  'holder-frozen': {
    async inflict(scene) {
      const holder = pickHolder(scene);
      holder.signal('SIGSTOP');
      await sleep(drawSpan(scene));
      holder.signal('SIGCONT');
    },
  },
  'holder-cut-off': { inflict: (scene) => pickHolder(scene).cutOff(drawSpan(scene)) },
  // Redis forgets a holder that cannot hear of it, and whose lease runs on.
  'holder-forgotten': {
    losesLeases: true,
    async inflict(scene) {
      const primaries = await scene.withRole('master');
      const cutOff = pickHolder(scene).cutOff(drawSpan(scene));
      await Promise.all([cutOff, ...primaries.map((server) => command(server, 'FLUSHALL'))]);
    },
  },
} satisfies Record<string, Fault>;
