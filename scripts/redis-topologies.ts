import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { type RedisOptions, type RedisServer, startRedis } from './redis-server.js';

export interface Topology {
  /** As Forewarm's `redis` option takes it. */
  url: string;
  /** The servers that hold data, the first primaries first. */
  servers: RedisServer[];
  stop(): Promise<void>;
}

/** Paths of PEM files. The certificate is its own authority. */
export interface Certificate {
  cert: string;
  key: string;
}

export const SENTINEL_GROUP = 'primary';
const DOWN_AFTER_MS = 2000;
const NEVER_MS = 600_000;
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

/** With a certificate, the server also takes TLS, on its `tls-port`, and uses it towards other servers. */
export function withTls(tls: Certificate | undefined, options: RedisOptions = {}): RedisOptions {
  if (tls === undefined) return options;
  const { args = [], otherPorts = [] } = options;
  const files = ['--tls-cert-file', tls.cert, '--tls-key-file', tls.key, '--tls-ca-cert-file', tls.cert];
  const uses = ['--tls-auth-clients', 'no', '--tls-cluster', 'yes', '--tls-replication', 'yes'];
  return { args: [...args, ...files, ...uses], otherPorts: [...otherPorts, 'tls-port'] };
}

export interface TopologyOptions {
  /** Whether a silent server is taken for dead. On a busy machine a healthy one can be. */
  detectFailures?: boolean;
  tls?: Certificate;
}

/** A private Cluster on loopback, with one replica per shard if asked. With TLS its nodes are named `localhost`. */
export async function startCluster({
  shards = 3,
  replicas = false,
  detectFailures = false,
  tls,
}: TopologyOptions & { shards?: number; replicas?: boolean } = {}): Promise<Topology> {
  // This is also how long a handshake may take, and one that fails is not tried again.
  const timeout = detectFailures ? DOWN_AFTER_MS : NEVER_MS;
  const args = ['--cluster-enabled', 'yes', '--cluster-node-timeout', `${timeout}`, ...QUICK_SYNC];
  if (tls)
    args.push('--cluster-announce-hostname', 'localhost', '--cluster-preferred-endpoint-type', 'hostname');
  const servers: RedisServer[] = [];
  const stop = async (): Promise<void> => void (await Promise.all(servers.map((server) => server.stop())));
  for (let index = 0; index < shards * (replicas ? 2 : 1); index++) {
    const server = await startRedis(withTls(tls, { args, otherPorts: ['cluster-port'] }));
    await command(server, 'CLUSTER', 'SET-CONFIG-EPOCH', index + 1);
    const firstSlot = (shard: number): number => Math.round((shard * SLOTS) / shards);
    if (index < shards)
      await command(server, 'CLUSTER', 'ADDSLOTSRANGE', firstSlot(index), firstSlot(index + 1) - 1);
    await introduce(server, servers);
    servers.push(server);
  }
  await untilAll(servers, ['CLUSTER', 'INFO'], new RegExp(`state:ok[^]*known_nodes:${servers.length}\\b`));
  for (const [shard, replica] of servers.slice(shards).entries()) {
    const id = await command(servers[shard] as RedisServer, 'CLUSTER', 'MYID');
    await command(replica, 'CLUSTER', 'REPLICATE', String(id));
    await introduce(replica, servers);
  }
  if (replicas) {
    await untilAll(servers.slice(0, shards), ['INFO', 'replication'], /state=online/);
    await untilAll(servers, ['CLUSTER', 'NODES'], new RegExp(`(slave[^]*){${shards}}`));
  }
  const url = tls ? `rediss+cluster://${hosts(servers, 'localhost')}` : `redis+cluster://${hosts(servers)}`;
  return { url, servers, stop };
}

/** Tells the others a node's slots and role at once. Gossip would reach about one a second. */
async function introduce(node: RedisServer, others: RedisServer[]): Promise<void> {
  for (const other of others) {
    if (other !== node)
      await command(
        node,
        'CLUSTER',
        'MEET',
        '127.0.0.1',
        portOf(other),
        other.otherPorts['cluster-port'] as number,
      );
  }
}

/** A private primary and its replica on loopback, watched by three Sentinels. */
export async function startSentinel({
  detectFailures = false,
  tls,
}: TopologyOptions = {}): Promise<Topology & { sentinels: RedisServer[] }> {
  const timeout = detectFailures ? DOWN_AFTER_MS : NEVER_MS;
  const primary = await startRedis(withTls(tls, { args: QUICK_SYNC }));
  const replica = await startRedis(
    withTls(tls, { args: [...QUICK_SYNC, '--replicaof', '127.0.0.1', `${portOf(primary)}`] }),
  );
  await untilAll([primary], ['INFO', 'replication'], /state=online/);

  const dir = mkdtempSync(join(tmpdir(), 'forewarm-sentinel-'));
  const sentinels: RedisServer[] = [];
  for (let index = 0; index < 3; index++) {
    const file = join(dir, `${index}.conf`);
    const settings = [
      `monitor ${SENTINEL_GROUP} 127.0.0.1 ${portOf(primary)} 2`,
      `down-after-milliseconds ${SENTINEL_GROUP} ${timeout}`,
      `failover-timeout ${SENTINEL_GROUP} ${2 * timeout}`,
    ];
    writeFileSync(file, settings.map((setting) => `sentinel ${setting}\n`).join(''));
    const sentinel = await startRedis(withTls(tls, { args: [file, '--sentinel'] }));
    // A Sentinel that goes 2 s without a core would do nothing for the next 30.
    await command(sentinel, 'SENTINEL', 'DEBUG', 'tilt-trigger', NEVER_MS);
    sentinels.push(sentinel);
  }
  await untilAll(sentinels, ['INFO', 'sentinel'], /slaves=1,sentinels=3/);

  async function stop(): Promise<void> {
    await Promise.all([...sentinels, primary, replica].map((server) => server.stop()));
    rmSync(dir, { recursive: true, force: true });
  }
  return {
    url: `${tls ? 'rediss' : 'redis'}+sentinel://${hosts(sentinels)}/${SENTINEL_GROUP}`,
    servers: [primary, replica],
    sentinels,
    stop,
  };
}

/** The port for Forewarm and for other servers. `command` always uses the plain one. */
function portOf({ port, otherPorts }: RedisServer): number {
  return otherPorts['tls-port'] ?? port;
}

function hosts(servers: RedisServer[], host = '127.0.0.1'): string {
  return servers.map((server) => `${host}:${portOf(server)}`).join();
}
