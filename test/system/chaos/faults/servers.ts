import { type RedisOptions, type RedisServer, startRedis } from '../../../../scripts/redis-server.js';
import { command } from '../../../../scripts/redis-topologies.js';
import { type Fault, linger, pickPrimary, type Scene, UNREPLICATED } from './fault.js';

/** Starts an empty server in the place of one that has stopped. */
export async function replace(
  { servers }: Scene,
  old: RedisServer,
  options: RedisOptions = {},
): Promise<RedisServer> {
  const server = await startRedis({ port: old.port, args: old.args, ...options });
  servers[servers.indexOf(old)] = server;
  return server;
}

async function exhaustMemory(scene: Scene, policy: string, atMostMs: number): Promise<void> {
  const server = await pickPrimary(scene);
  await command(server, 'CONFIG', 'SET', 'maxmemory-policy', policy, 'maxmemory', 1);
  await linger(scene, atMostMs);
  await command(server, 'CONFIG', 'SET', 'maxmemory-policy', 'noeviction', 'maxmemory', 0);
}

export const serverFaults = {
  'redis-frozen': {
    async inflict(scene) {
      const { pid } = await pickPrimary(scene);
      process.kill(pid, 'SIGSTOP');
      // Any longer, and a replica would take over.
      await linger(scene, UNREPLICATED.includes(scene.topology) ? 3000 : 1200);
      process.kill(pid, 'SIGCONT');
    },
  },
  'redis-restarted': {
    on: UNREPLICATED,
    losesLeases: true,
    async inflict(scene) {
      const server = await pickPrimary(scene);
      await server.stop();
      await linger(scene, 1500);
      await replace(scene, server);
    },
  },
  'redis-flushed': {
    losesLeases: true,
    inflict: async (scene) => command(await pickPrimary(scene), 'FLUSHALL'),
  },
  'redis-full': { inflict: (scene) => exhaustMemory(scene, 'noeviction', 1500) },
  // Redis takes all that has a TTL: entries, leases, marks and job locks.
  'entries-evicted': { losesLeases: true, inflict: (scene) => exhaustMemory(scene, 'volatile-random', 300) },
} satisfies Record<string, Fault>;
