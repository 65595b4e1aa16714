import { type Cluster, Redis, type RedisOptions } from 'ioredis';
import { z } from 'zod';

/** A URL, ioredis options, or an ioredis client whose address and credentials are used. */
export type RedisTarget = string | RedisOptions | Redis | Cluster;

export type Client = Redis;

/** Where a Redis is, and how to sign in to it. */
export interface Address {
  readonly options: RedisOptions;
}

// How commands are queued, retried and decoded is Forewarm's to set: the guarantees depend on it.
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

const HINT = `must be a redis:// or rediss:// URL, ioredis options or an ioredis client`;

export const addressOption = z.unknown().transform((target, context): Address => {
  const options = optionsOf(target);
  if (options === undefined) {
    context.addIssue(target === undefined ? `is missing (is REDIS_URL set?). It ${HINT}` : HINT);
    return z.NEVER;
  }
  if (options.keyPrefix) {
    context.addIssue(`keyPrefix would split BullMQ's keys. Use Forewarm's prefix option`);
    return z.NEVER;
  }
  const inherited = INHERITED.filter((name) => options[name] !== undefined && options[name] !== null);
  return { options: Object.fromEntries(inherited.map((name) => [name, options[name]])) };
});

function optionsOf(target: unknown): RedisOptions | undefined {
  if (typeof target === 'string') {
    const valid = /^rediss?:\/\//.test(target) && URL.canParse(target);
    return valid ? new Redis(target, { lazyConnect: true }).options : undefined;
  }
  if (typeof target !== 'object' || target === null || Array.isArray(target)) return undefined;
  // Not `instanceof`: the application's client may come from another copy of ioredis.
  if ('defineCommand' in target) return (target as Redis).options;
  // Another library's client or options would otherwise be read as "localhost".
  return 'sendCommand' in target || 'url' in target || 'socket' in target ? undefined : target;
}

/** Opens a connection that keeps reconnecting, quickly enough for work to resume soon after an outage. */
export function connect(address: Address, behaviour: RedisOptions): Client {
  return new Redis({
    ...address.options,
    connectTimeout: 3000,
    disconnectTimeout: 0,
    maxLoadingRetryTime: 500,
    retryStrategy: (attempt) => Math.min((attempt - 1) * 50, 500) * (1 - Math.random() / 4),
    ...behaviour,
  } as RedisOptions & { replyMapping: 'legacy' });
}
