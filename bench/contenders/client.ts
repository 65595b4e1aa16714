import { createRequire } from 'node:module';
import type { Cluster, Redis, RedisOptions } from 'ioredis';
import type { Settings } from '../harness/contender.js';

/** ioredis, or a fork or another version of it. */
interface Driver<Single, Sharded> {
  Redis: new (url: string, options: { enableAutoPipelining: boolean }) => Single;
  Cluster: new (nodes: string[], options: { enableAutoPipelining: boolean }) => Sharded;
}

/** Within bench/, a plain import finds ioredis 5, which bentocache requires. */
export const FOREWARM_IOREDIS: typeof import('ioredis') = createRequire(
  new URL('../../package.json', import.meta.url),
)('ioredis');

const CLUSTER_SCHEME = 'redis+cluster://';

/** The nodes' URLs, if the address is a Cluster's. */
export function clusterNodes(redisUrl: string): string[] | undefined {
  if (!redisUrl.startsWith(CLUSTER_SCHEME)) return undefined;
  return redisUrl
    .slice(CLUSTER_SCHEME.length)
    .split(',')
    .map((host) => `redis://${host}`);
}

export async function connectWith<Single extends { ping(): unknown }, Sharded extends { ping(): unknown }>(
  driver: Driver<Single, Sharded>,
  { redisUrl, client }: Settings,
  extra: object = {},
): Promise<Single | Sharded> {
  const options = { enableAutoPipelining: client !== 'unpipelined', ...extra };
  const nodes = clusterNodes(redisUrl);
  const redis = nodes ? new driver.Cluster(nodes, options) : new driver.Redis(redisUrl, options);
  await redis.ping();
  return redis;
}

/** Connects with the ioredis that Forewarm uses. */
export function connect(settings: Settings, scripts?: RedisOptions['scripts']): Promise<Redis | Cluster> {
  return connectWith<Redis, Cluster>(FOREWARM_IOREDIS, settings, { scripts });
}
