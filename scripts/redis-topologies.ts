import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { freePort, type RedisServer, startRedis } from './redis-server.js';

export interface Topology {
  /** As Forewarm's `redis` option takes it. */
  url: string;
  /** The servers that hold data, the first primaries first. */
  servers: RedisServer[];
  stop(): Promise<void>;
}

export const SENTINEL_GROUP = 'primary';
/** Quick to notice a dead server, and still slower than a busy two-core machine. */
const DOWN_AFTER_MS = 2000;
const SLOTS = 16_384;
const QUICK_SYNC = ['--repl-diskless-sync-delay', '0', '--repl-ping-replica-period', '1'];

/** Runs one command on a connection of its own, so that it works across restarts. */
export async function command(
  server: { port: number },
  name: string,
  ...args: (string | number)[]
): Promise<unknown> {
  const client = new Redis(server.port, '127.0.0.1', { retryStrategy: null, commandTimeout: 5000 });
  client.on('error', () => {});
  try {
    return await client.call(name, ...args);
  } finally {
    client.disconnect();
  }
}

/** Waits until every server's answer to a command matches. */
export async function untilAll(
  servers: { port: number }[],
  words: [string, ...string[]],
  expected: RegExp,
): Promise<void> {
  for (const giveUpAt = Date.now() + 30_000; Date.now() < giveUpAt; await sleep(50)) {
    const answers = await Promise.all(servers.map((server) => command(server, ...words).catch(String)));
    if (answers.every((answer) => expected.test(String(answer)))) return;
  }
  throw new Error(`${words.join(' ')} never matched ${expected}`);
}

/** A private Cluster on loopback, with one replica per shard if asked. */
export async function startCluster({ shards = 3, replicas = false } = {}): Promise<Topology> {
  const servers: RedisServer[] = [];
  const stop = async (): Promise<void> => void (await Promise.all(servers.map((server) => server.stop())));
  for (let index = 0; index < shards * (replicas ? 2 : 1); index++) {
    const bus = await freePort();
    const options = [
      '--cluster-enabled',
      'yes',
      '--cluster-port',
      `${bus}`,
      '--cluster-node-timeout',
      `${DOWN_AFTER_MS}`,
    ];
    const server = await startRedis({ args: [...options, ...QUICK_SYNC] });
    await command(server, 'CLUSTER', 'SET-CONFIG-EPOCH', index + 1);
    for (const earlier of servers) await command(earlier, 'CLUSTER', 'MEET', '127.0.0.1', server.port, bus);
    servers.push(server);
    if (index >= shards) continue;
    const [first, next] = [index, index + 1].map((shard) => Math.round((shard * SLOTS) / shards)) as [
      number,
      number,
    ];
    await command(server, 'CLUSTER', 'ADDSLOTSRANGE', first, next - 1);
  }
  await untilAll(servers, ['CLUSTER', 'INFO'], new RegExp(`state:ok[^]*known_nodes:${servers.length}\\b`));
  for (const [shard, replica] of servers.slice(shards).entries()) {
    const id = await command(servers[shard] as RedisServer, 'CLUSTER', 'MYID');
    await command(replica, 'CLUSTER', 'REPLICATE', String(id));
  }
  if (replicas) {
    await untilAll(servers.slice(0, shards), ['INFO', 'replication'], /state=online/);
    await untilAll(servers, ['CLUSTER', 'NODES'], new RegExp(`(slave[^]*){${shards}}`));
  }
  return { url: `redis+cluster://${hosts(servers)}`, servers, stop };
}

/** A private primary and its replica on loopback, watched by three Sentinels. */
export async function startSentinel(): Promise<Topology & { sentinels: RedisServer[] }> {
  const primary = await startRedis({ args: QUICK_SYNC });
  const replica = await startRedis({ args: [...QUICK_SYNC, '--replicaof', '127.0.0.1', `${primary.port}`] });
  await untilAll([primary], ['INFO', 'replication'], /state=online/);

  const dir = mkdtempSync(join(tmpdir(), 'forewarm-sentinel-'));
  const sentinels: RedisServer[] = [];
  for (let index = 0; index < 3; index++) {
    const file = join(dir, `${index}.conf`);
    const settings = [
      `monitor ${SENTINEL_GROUP} 127.0.0.1 ${primary.port} 2`,
      `down-after-milliseconds ${SENTINEL_GROUP} ${DOWN_AFTER_MS}`,
      `failover-timeout ${SENTINEL_GROUP} ${2 * DOWN_AFTER_MS}`,
    ];
    writeFileSync(file, settings.map((setting) => `sentinel ${setting}\n`).join(''));
    sentinels.push(await startRedis({ args: [file, '--sentinel'] }));
  }
  await untilAll(sentinels, ['INFO', 'sentinel'], /slaves=1,sentinels=3/);

  async function stop(): Promise<void> {
    await Promise.all([...sentinels, primary, replica].map((server) => server.stop()));
    rmSync(dir, { recursive: true, force: true });
  }
  return {
    url: `redis+sentinel://${hosts(sentinels)}/${SENTINEL_GROUP}`,
    servers: [primary, replica],
    sentinels,
    stop,
  };
}

function hosts(servers: RedisServer[]): string {
  return servers.map(({ port }) => `127.0.0.1:${port}`).join();
}
