import slotOfKey from 'cluster-key-slot';
import { Cluster, type ClusterOptions, Redis, type RedisOptions } from 'ioredis';
import type { Address } from './address.js';
import { TlsSentinelClient } from './sentinels.js';

export type Client = Redis | Cluster;

/** Quickly enough for work to resume soon after an outage, and spread so that a fleet does not return as one. */
function retryDelay(attempt: number): number {
  return Math.min((attempt - 1) * 50, 500) * (1 - Math.random() / 4);
}

const keepName: NonNullable<ClusterOptions['dnsLookup']> = (hostname, done) => done(null, hostname);

/** Opens a connection that keeps reconnecting. */
export function connect(
  { options, cluster }: Address,
  behaviour: RedisOptions,
  onCluster: Pick<ClusterOptions, 'enableReadyCheck'> = {},
): Client {
  const common = {
    ...options,
    connectTimeout: 3000,
    disconnectTimeout: 0,
    maxLoadingRetryTime: 500,
    ...behaviour,
  };
  const client = cluster
    ? new Cluster(cluster.nodes, {
        // ioredis would connect to a seed by its IP address, and check the certificate against that.
        ...(options.tls && { dnsLookup: keepName }),
        ...(cluster.options as object),
        redisOptions: { ...common, enableOfflineQueue: true } as object,
        clusterRetryStrategy: retryDelay,
        // A fixed second would declare an outage on a Cluster that answers within `redisTimeout`.
        slotsRefreshTimeout: Math.max(1000, (behaviour.socketTimeout ?? 0) / 2),
        // Together these follow a failover or a moving slot for about a second.
        maxRedirections: 20,
        retryDelayOnFailover: 50,
        retryDelayOnClusterDown: 50,
        retryDelayOnTryAgain: 50,
        ...onCluster,
      })
    : new (options.sentinels && options.sentinelTLS && !options.Connector ? TlsSentinelClient : Redis)({
        ...common,
        retryStrategy: retryDelay,
        // The address now leads to a replica. A new connection looks it up again.
        reconnectOnError: (error) => error.message.includes('READONLY'),
        // Without it a client stays on the old primary after a failover, and its writes are lost.
        failoverDetector: true,
        sentinelCommandTimeout: 1000,
        sentinelRetryStrategy: retryDelay,
        sentinelReconnectStrategy: () => 1000,
      } as RedisOptions & { replyMapping: 'legacy' });
  // Not 0: BullMQ adds to this number for each queue, which would make it a limit of 3.
  client.setMaxListeners(Number.POSITIVE_INFINITY);
  return client;
}

export function isCluster(client: Client): client is Cluster {
  return client.isCluster;
}

/** Every key that is routed by this has a hash tag, and only that needs hashing. */
export function slotOf(key: string): number {
  const start = key.indexOf('{');
  return slotOfKey(start < 0 ? key : key.slice(start + 1, key.indexOf('}', start)));
}

/** The address of the primary that holds a key, as far as the client knows; '' off Cluster. */
export function shardOf(client: Client, key: string): string {
  return isCluster(client) ? (client.slots[slotOf(key)]?.[0] ?? '') : '';
}

export function primaries(client: Client): Redis[] {
  return isCluster(client) ? client.nodes('master') : [client];
}

/** Undefined while a Cluster client has no connection to that shard. */
export function serverOf(client: Client, shard: string): Redis | undefined {
  if (!isCluster(client)) return client;
  return client.nodes('all').find(({ options }) => `${options.host}:${options.port}` === shard);
}
