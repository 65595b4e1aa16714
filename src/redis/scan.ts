import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { isCluster, primaries } from './client.js';
import { type Connection, unavailable } from './connection.js';

const KEYS_PER_SCAN = 500;
const ATTEMPTS = 3;
const SLOTS = 16_384;

type Visit = (keys: string[]) => Promise<unknown>;

/**
 * Visits every key that matches and exists throughout, at least once, a page at a time. With `maxPages`, it visits
 * only those on the first pages of each server, which is a sample in no order of ours.
 */
export async function scanKeys(
  connection: Connection,
  match: string,
  visit: Visit,
  maxPages = Infinity,
): Promise<void> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const servers = await connection.run(async (client) => primaries(client));
    const before = await layoutOf(connection, servers);
    if (before !== undefined) {
      const complete = await Promise.all(
        servers.map((server) => scanServer(connection, server, match, visit, maxPages)),
      );
      // A key that moved from a shard not yet scanned to one already scanned would have been missed.
      if (complete.every(Boolean) && before === (await layoutOf(connection, servers))) return;
    }
    if (isCluster(connection.client)) connection.client.refreshSlotsCache();
    await sleep(100);
  }
  throw unavailable('servers changed or slots moved again and again during a scan');
}

async function scanServer(
  connection: Connection,
  server: Redis,
  match: string,
  visit: Visit,
  maxPages: number,
): Promise<boolean> {
  let cursor = '0';
  let pages = 0;
  let socket: unknown;
  do {
    const page = await connection.run(async () => {
      socket ??= server.stream;
      // A cursor means nothing to another server, which is where a new socket may lead.
      return socket === server.stream
        ? server.scan(cursor, 'MATCH', match, 'COUNT', KEYS_PER_SCAN)
        : undefined;
    });
    if (page === undefined) return false;
    cursor = page[0];
    if (page[1].length > 0) await visit(page[1]);
  } while (cursor !== '0' && ++pages < maxPages);
  return true;
}

/** Which slots each server says that it holds. Undefined unless they hold all, and none is on the move. */
async function layoutOf(connection: Connection, servers: readonly Redis[]): Promise<string | undefined> {
  if (!isCluster(connection.client)) return '';
  const views = await connection.run(() =>
    Promise.all(servers.map((server) => server.cluster('NODES').catch(() => ''))),
  );
  const ranges = views.map(
    (view) => /^.* myself,master\b.* (?:dis)?connected(.*)$/m.exec(String(view))?.[1]?.trim() ?? '',
  );
  let covered = 0;
  for (const [, first, last = first] of ranges.join(' ').matchAll(/(\d+)(?:-(\d+))?/g))
    covered += Number(last) - Number(first) + 1;
  const layout = ranges.join('|');
  return covered === SLOTS && !layout.includes('[') ? layout : undefined;
}
