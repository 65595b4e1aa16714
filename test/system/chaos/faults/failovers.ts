import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RedisServer } from '../../../../scripts/redis-server.js';
import { command, SENTINEL_GROUP, untilAll } from '../../../../scripts/redis-topologies.js';
import { type Fault, pick, type Scene } from './fault.js';
import { replace } from './servers.js';

async function pickPair(scene: Scene): Promise<{ primary: RedisServer; replica: RedisServer }> {
  const replica = pick(scene, await scene.withRole('slave'));
  const [, , port] = (await command(replica, 'ROLE')) as [string, string, number];
  return { primary: scene.servers.find((server) => server.port === port) as RedisServer, replica };
}

function untilPromoted(replica: RedisServer): Promise<void> {
  return untilAll([replica], ['ROLE'], /^master/);
}

function untilReplicated(primary: RedisServer): Promise<void> {
  return untilAll([primary], ['INFO', 'replication'], /state=online/);
}

async function untilClusterIsWhole({ servers }: Scene, promoted: RedisServer): Promise<void> {
  await untilReplicated(promoted);
  await untilAll(
    servers,
    ['CLUSTER', 'NODES'],
    new RegExp(`^(?![^]*fail)[^]*:${promoted.port}@\\S+ \\S*master`),
  );
  await untilAll(servers, ['CLUSTER', 'INFO'], /state:ok/);
}

export const failoverFaults = {
  'sentinel-failover': {
    on: ['sentinel'],
    losesLeases: true,
    async inflict(scene) {
      const { primary, replica } = await pickPair(scene);
      const { sentinels = [] } = scene;
      await primary.stop();
      await untilAll(sentinels, ['SENTINEL', 'MASTER', SENTINEL_GROUP], new RegExp(`,port,${replica.port},`));
      await replace(scene, primary, {
        args: [
          ...primary.args.slice(0, endOfOwnArgs(primary)),
          '--replicaof',
          '127.0.0.1',
          `${replica.port}`,
        ],
      });
      await untilReplicated(replica);
      await untilAll(
        sentinels,
        ['SENTINEL', 'REPLICAS', SENTINEL_GROUP],
        /flags,slave,.*master-link-status,ok/,
      );
    },
  },
  'cluster-failover': {
    on: ['cluster'],
    losesLeases: true,
    async inflict(scene) {
      const { primary, replica } = await pickPair(scene);
      const membership = readFileSync(join(primary.dir, 'nodes.conf'));
      await primary.stop();
      await untilPromoted(replica);
      await replace(scene, primary, { files: { 'nodes.conf': membership } });
      await untilClusterIsWhole(scene, replica);
    },
  },
  // The primary waits for its replica to catch up, so nothing is lost.
  'cluster-handover': {
    on: ['cluster'],
    async inflict(scene) {
      const { replica } = await pickPair(scene);
      await command(replica, 'CLUSTER', 'FAILOVER');
      await untilPromoted(replica);
      await untilClusterIsWhole(scene, replica);
    },
  },
} satisfies Record<string, Fault>;

/** A server that once was a replica has `--replicaof` last. */
function endOfOwnArgs({ args }: RedisServer): number {
  return args.includes('--replicaof') ? args.indexOf('--replicaof') : args.length;
}
