import slotOfKey from 'cluster-key-slot';
import { Cluster, type ClusterOptions, type Redis, type RedisOptions } from 'ioredis';
import type { Address } from './address.js';
import { type Supervision, superviseCluster, supervisedServer } from './sockets/ioredis-internals.js';

export type Client = Redis | Cluster;

/** Quickly enough for work to resume soon after an outage, and spread so that a fleet does not return as one. */
function retryDelay(attempt: number): number {
  return Math.min((attempt - 1) * 50, 500) * (1 - Math.random() / 4);
}

const keepName: NonNullable<ClusterOptions['dnsLookup']> = (hostname, done) => done(null, hostname);

export interface Manner extends Pick<ClusterOptions, 'enableReadyCheck' | 'lazyConnect'> {
  readonly onSilence?: Supervision['onSilence'];
}

/** Opens a connection that keeps reconnecting. `enableReadyCheck` is that of a Cluster as a whole. */
export function connect(
  { options, cluster, credentials }: Address,
  behaviour: RedisOptions,
  { onSilence, lazyConnect = false, enableReadyCheck = true }: Manner = {},
): Client {
  const supervision = { credentials, onSilence };
  const common: RedisOptions = {
    ...options,
    // The socket's watch has a timeout of its own.
    connectTimeout: 0,
    disconnectTimeout: 0,
    maxLoadingRetryTime: 500,
    // ioredis would refuse commands during a handoff. Without one, the service closes the old connection once
    // its name leads to the new place, and calls go on on the next.
    maintNotifications: 'disabled',
    ...behaviour,
  };
  const client = cluster
    ? superviseCluster(
        new Cluster(cluster.nodes, {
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
          enableReadyCheck,
          lazyConnect,
        }),
        supervision,
      )
    : supervisedServer(
        {
          ...common,
          lazyConnect,
          retryStrategy: retryDelay,
          // The address now leads to a replica. A new connection looks it up again.
          reconnectOnError: (error) => error.message.includes('READONLY'),
          // Without it a client stays on the old primary after a failover, and its writes are lost.
          failoverDetector: true,
          sentinelCommandTimeout: 1000,
          // When no Sentinel answers, the attempt fails like any other, and `retryStrategy` makes the next.
          sentinelRetryStrategy: () => null,
          sentinelReconnectStrategy: () => 1000,
        },
        supervision,
      );
  // Not 0: BullMQ adds to this number for each queue, which would make it a limit of 3.
  client.setMaxListeners(Number.POSITIVE_INFINITY);
  return client;
}

export function isCluster(client: Client): client is Cluster {
  return client.isCluster;
}

/** Only a key's hash tag needs hashing, and nearly all of ours have one. */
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
