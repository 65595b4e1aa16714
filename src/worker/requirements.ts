import { ForewarmError } from '../errors.js';
import { isCluster } from '../redis/client.js';
import type { Connections } from '../redis/connections.js';
import { findLimitations } from '../redis/limitations.js';
import { serverInfo } from '../redis/server-info.js';

const LEAST_VERSION = 7;

/** Throws `INVALID_CONFIG` for a Redis on which Forewarm cannot work. */
export async function checkRequirements(connections: Connections): Promise<void> {
  await checkServers(connections);
  const fatal = (await findLimitations(connections)).find((limitation) => limitation.fatal);
  if (fatal === undefined) return;
  throw new ForewarmError(
    'INVALID_CONFIG',
    `The server named by the ${fatal.server} option cannot be used. ${fatal.message}. ${fatal.cure}`,
  );
}

async function checkServers({ cache, queue }: Connections): Promise<void> {
  for (const connection of new Set([cache, queue])) {
    for (const { address, version, clustered, evictionPolicy } of await serverInfo(connection)) {
      const refuse = (problem: string): ForewarmError =>
        new ForewarmError('INVALID_CONFIG', `The Redis at ${address} ${problem}`);
      if (Number.parseInt(version, 10) < LEAST_VERSION) {
        throw refuse(`is version ${version}. Forewarm needs Redis ${LEAST_VERSION}.0 or later, or Valkey`);
      }
      if (clustered && !isCluster(connection.client)) {
        throw refuse('is part of a Cluster. Use a redis+cluster:// URL, or pass an ioredis Cluster');
      }
      if (connection === queue && evictionPolicy.startsWith('allkeys-')) {
        throw refuse(
          `has maxmemory-policy ${evictionPolicy}, which would evict queues, tags and schedules. Either set it to volatile-lru or noeviction, or give those a second Redis with the queueRedis option`,
        );
      }
    }
  }
}
