import { type RedisServer, startRedis } from '../../../scripts/redis-server.js';
import { command, startCluster, startSentinel } from '../../../scripts/redis-topologies.js';
import { startProxy, type TcpProxy } from '../../support/proxy.js';
import type { Connection } from './fleet/member.js';

/** `split` is standalone with a separate `queueRedis`. */
export const TOPOLOGIES = ['standalone', 'split', 'sentinel', 'cluster'] as const;
export type TopologyName = (typeof TOPOLOGIES)[number];

interface Servers {
  readonly connection: Connection;
  /** Those that hold data. Whoever replaces one puts the new one here. */
  readonly servers: RedisServer[];
  readonly sentinels?: RedisServer[];
  /** One before each server, if asked for. Sentinel and Cluster hand out their servers' own addresses. */
  readonly proxies?: TcpProxy[];
  stop(): Promise<unknown>;
}

export interface Deployment extends Omit<Servers, 'stop'> {
  withRole(role: 'master' | 'slave'): Promise<RedisServer[]>;
}

/** Runs `use` beside private Redis servers on loopback. `breakable` ones have proxies, or fail over by themselves. */
export async function withDeployment<T>(
  topology: TopologyName,
  use: (deployment: Deployment) => Promise<T>,
  { breakable = false } = {},
): Promise<T> {
  const { stop, ...parts } = await start(topology, breakable);
  const { servers } = parts;
  async function withRole(role: string): Promise<RedisServer[]> {
    const roles = (await Promise.all(servers.map((server) => command(server, 'ROLE')))) as string[][];
    return servers.filter((_, index) => roles[index]?.[0] === role);
  }
  try {
    return await use({ ...parts, withRole });
  } finally {
    await Promise.all([stop(), ...servers.map((server) => server.stop())]);
  }
}

async function start(topology: TopologyName, breakable: boolean): Promise<Servers> {
  if (topology === 'sentinel' || topology === 'cluster') {
    const { url, ...rest } = await (topology === 'cluster'
      ? startCluster({ replicas: true, detectFailures: breakable })
      : startSentinel({ detectFailures: breakable }));
    return { ...rest, connection: { redis: url } };
  }
  const servers = await Promise.all(Array.from({ length: topology === 'split' ? 2 : 1 }, () => startRedis()));
  const proxies = breakable ? await Promise.all(servers.map(({ url }) => startProxy(url))) : undefined;
  const [redis, queueRedis] = (proxies ?? servers).map(({ url }) => url);
  const stop = () => Promise.all(proxies?.map((proxy) => proxy.close()) ?? []);
  return { connection: { redis, queueRedis }, servers, proxies, stop };
}
