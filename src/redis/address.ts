import { Cluster, type ClusterNode, type ClusterOptions, Redis, type RedisOptions } from 'ioredis';
import { z } from 'zod';

/** A `Redis` or a `Cluster`, of any version of ioredis. */
export interface IoredisClient {
  readonly options: object;
  defineCommand(name: string, definition: { lua: string }): void;
}

/** Of any version of ioredis too. Each has a `Connector` class that the others' types refuse. */
type IoredisOptions = Omit<RedisOptions, 'Connector'> & { Connector?: unknown };

/** A URL, ioredis options, or an ioredis client whose address and credentials are used. */
export type RedisTarget = string | IoredisOptions | IoredisClient;

export interface Credentials {
  username?: string | undefined;
  password: string;
}

/** Where a Redis is, and how to sign in to it. */
export interface Address {
  readonly options: RedisOptions;
  readonly cluster?: { readonly nodes: ClusterNode[]; readonly options: ClusterOptions } | undefined;
  /** Replaces the user name and password of `options`. */
  readonly credentials?: (() => Promise<Credentials>) | undefined;
}

// How commands are routed, queued, retried and decoded is Forewarm's to set: the guarantees depend on it.
// With `scaleReads` or a Sentinel `role`, for one, replicas would serve invalidated values.
const INHERITED = [
  'host',
  'port',
  'path',
  'family',
  'db',
  'username',
  'password',
  'tls',
  'protocol',
  'natMap',
  'Connector',
  'connectionName',
  'disableClientInfo',
  'sentinels',
  'name',
  'sentinelUsername',
  'sentinelPassword',
  'sentinelTLS',
  'enableTLSForSentinelMode',
  'updateSentinels',
] as const satisfies readonly (keyof RedisOptions)[];

const INHERITED_BY_CLUSTERS = [
  'natMap',
  'dnsLookup',
  'useSRVRecords',
  'resolveSrv',
] as const satisfies readonly (keyof ClusterOptions)[];

const HINT =
  'must be a URL (redis://, rediss://, redis+cluster:// or redis+sentinel://), ioredis options or an ioredis client';

export const addressOption = z.unknown().transform((target, context): Address => {
  const address = typeof target === 'string' ? fromUrl(target) : fromObject(target);
  if (address === undefined) {
    context.addIssue(target === undefined ? `is missing (is REDIS_URL set?). It ${HINT}` : HINT);
    return z.NEVER;
  }
  const { options, cluster } = address;
  if (options.keyPrefix || cluster?.options.keyPrefix) {
    context.addIssue(`keyPrefix would split BullMQ's keys. Use Forewarm's prefix option`);
    return z.NEVER;
  }
  return {
    options: pick(options, INHERITED),
    cluster: cluster && { nodes: cluster.nodes, options: pick(cluster.options, INHERITED_BY_CLUSTERS) },
  };
});

/** The address of `url` with the TLS options of `original`, which a URL cannot hold. Only `rediss` takes them. */
export function withTlsOf(url: string, original: RedisTarget | undefined): RedisTarget {
  const address = fromUrl(url);
  const { tls, sentinelTLS = tls } = addressOption.safeParse(original).data?.options ?? {};
  if (!address?.options.tls || typeof tls !== 'object') return url;
  const options = {
    ...address.options,
    tls,
    ...(address.options.sentinels && { sentinelTLS }),
  } as RedisOptions;
  if (address.cluster === undefined) return options;
  return new Cluster(address.cluster.nodes, { redisOptions: options as object, lazyConnect: true });
}

function pick<T extends object>(options: T, names: readonly (keyof T)[]): T {
  const given = names.filter((name) => options[name] !== undefined && options[name] !== null);
  return Object.fromEntries(given.map((name) => [name, options[name]])) as T;
}

function fromObject(target: unknown): Address | undefined {
  if (typeof target !== 'object' || target === null || Array.isArray(target)) return undefined;
  // Not `instanceof`: the application's client may come from another copy of ioredis.
  if ('startupNodes' in target) {
    const { startupNodes: nodes, options } = target as {
      startupNodes: ClusterNode[];
      options?: ClusterOptions;
    };
    return options && { options: options.redisOptions ?? {}, cluster: { nodes, options } };
  }
  if ('defineCommand' in target) return { options: (target as Redis).options };
  // Another library's client or options would otherwise be read as "localhost".
  return 'sendCommand' in target || 'url' in target || 'socket' in target ? undefined : { options: target };
}

const SEVERAL_HOSTS = /^(rediss?)\+(cluster|sentinel):\/\/([^/?]*@)?([^/?@]+)(?:\/([^/?]*))?(\/\d+)?(\?.*)?$/;

/** `redis+cluster://user:password@a:6379,b:6379` and `redis+sentinel://user:password@a:26379,b:26379/name/db`. */
function fromUrl(url: string): Address | undefined {
  const [, scheme, kind, credentials = '', hosts = '', name, db = '', query = ''] =
    SEVERAL_HOSTS.exec(url) ?? [];
  if (kind === undefined) {
    const options = parseUrl(url);
    return options && { options };
  }
  const port = kind === 'sentinel' ? ':26379' : '';
  const each = hosts
    .split(',')
    .map((host) =>
      parseUrl(`${scheme}://${credentials}${host}${/:\d+$/.test(host) ? '' : port}${db}${query}`),
    );
  const [first] = each;
  if (first === undefined || each.includes(undefined) || hosts.split(',').includes('')) return undefined;
  const nodes = each.map((options) => ({ host: options?.host, port: options?.port }));
  const options = { ...first, host: undefined, port: undefined };
  if (kind === 'cluster') return name ? undefined : { options, cluster: { nodes, options: {} } };
  if (!name) return undefined;
  const tls = first.tls && { enableTLSForSentinelMode: true, sentinelTLS: first.tls as object };
  return { options: { ...options, ...tls, sentinels: nodes, name } };
}

function parseUrl(url: string): RedisOptions | undefined {
  if (!/^rediss?:\/\//.test(url) || !URL.canParse(url)) return undefined;
  try {
    return new Redis(url, { lazyConnect: true }).options;
  } catch {
    // A stray % in the credentials.
    return undefined;
  }
}
