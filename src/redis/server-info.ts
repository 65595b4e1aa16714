import type { Redis } from 'ioredis';
import { primaries } from './client.js';
import type { Connection } from './connection.js';

export interface ServerInfo {
  readonly address: string;
  /** `redis` or `valkey`. */
  readonly name: string;
  readonly version: string;
  readonly clustered: boolean;
  readonly replicas: number;
  readonly evictionPolicy: string;
  readonly usedMemory: number;
  /** 0 if there is no limit. */
  readonly maxMemory: number;
  readonly evictedKeys: number;
}

/** One for each primary. From INFO, since managed Redis often has no CONFIG. */
export function serverInfo(connection: Connection): Promise<ServerInfo[]> {
  return connection.run((client) => Promise.all(primaries(client).map(infoOf)));
}

async function infoOf(server: Redis): Promise<ServerInfo> {
  const info = await server.info();
  const field = (name: string): string | undefined => new RegExp(`^${name}:(.*?)\\r?$`, 'm').exec(info)?.[1];
  const { remoteAddress, remotePort } = server.stream;
  return {
    address: server.options.path ?? `${remoteAddress}:${remotePort}`,
    name: field('server_name') ?? 'redis',
    version: field('valkey_version') ?? field('redis_version') ?? 'unknown',
    clustered: field('cluster_enabled') === '1',
    replicas: Number(field('connected_slaves') ?? 0),
    evictionPolicy: field('maxmemory_policy') ?? 'unknown',
    usedMemory: Number(field('used_memory') ?? 0),
    maxMemory: Number(field('maxmemory') ?? 0),
    evictedKeys: Number(field('evicted_keys') ?? 0),
  };
}
