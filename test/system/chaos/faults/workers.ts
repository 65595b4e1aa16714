import { setTimeout as sleep } from 'node:timers/promises';
import { type Fault, linger, pick, type Scene } from './fault.js';

/** A lease lasts 5 s. */
const PAST_A_LEASE_MS = 5500;

async function stopAWorker(scene: Scene, meanwhile: () => Promise<void>): Promise<void> {
  const worker = pick(scene, scene.fleet.living('worker'));
  worker.signal('SIGSTOP');
  await meanwhile();
  worker.signal('SIGCONT');
}

export const workerFaults = {
  // A dead worker's loads end with it, so nothing may overlap them.
  'worker-killed': {
    async inflict(scene) {
      await pick(scene, scene.fleet.living('worker')).kill();
      await scene.fleet.add('worker');
    },
  },
  'worker-paused': { inflict: (scene) => stopAWorker(scene, () => linger(scene, 1500)) },
  'worker-frozen': {
    losesLeases: true,
    inflict: (scene) => stopAWorker(scene, () => sleep(PAST_A_LEASE_MS)),
  },
  'rolling-deploy': {
    async inflict({ fleet }) {
      for (const old of fleet.living('worker')) {
        await fleet.add('worker');
        await old.finish();
        await old.kill();
      }
    },
  },
} satisfies Record<string, Fault>;
