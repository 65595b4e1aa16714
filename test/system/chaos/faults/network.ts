import { command } from '../../../../scripts/redis-topologies.js';
import { type Fault, linger, pick, pickPrimary, type Scene, UNREPLICATED } from './fault.js';

async function breakNetwork(scene: Scene, how: 'cut' | 'blackhole', atMostMs: number): Promise<void> {
  const proxy = pick(scene, scene.proxies);
  proxy[how]();
  await linger(scene, atMostMs);
  proxy.restore();
}

export const networkFaults = {
  'connections-killed': {
    async inflict(scene) {
      const server = await pickPrimary(scene);
      for (const type of ['normal', 'pubsub']) await command(server, 'CLIENT', 'KILL', 'TYPE', type);
    },
  },
  'connections-cut': { on: UNREPLICATED, inflict: (scene) => breakNetwork(scene, 'cut', 1500) },
  'packets-dropped': { on: UNREPLICATED, inflict: (scene) => breakNetwork(scene, 'blackhole', 3000) },
} satisfies Record<string, Fault>;
