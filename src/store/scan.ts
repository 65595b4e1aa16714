import { type Link, unavailable } from './link.js';

const KEYS_PER_SCAN = 500;
const ATTEMPTS = 3;

/** Visits every key that matches and exists throughout, at least once, a page at a time. */
export async function scanKeys(
  link: Link,
  match: string,
  visit: (keys: string[]) => Promise<unknown>,
): Promise<void> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    if (await scanOnce(link, match, visit)) return;
  }
  throw unavailable('the connection changed again and again during a scan');
}

async function scanOnce(
  link: Link,
  match: string,
  visit: (keys: string[]) => Promise<unknown>,
): Promise<boolean> {
  let cursor = '0';
  let socket: unknown;
  do {
    const page = await link.run(async (client) => {
      socket ??= client.stream;
      // A cursor means nothing to another server, which is where a new socket may lead.
      return socket === client.stream
        ? client.scan(cursor, 'MATCH', match, 'COUNT', KEYS_PER_SCAN)
        : undefined;
    });
    if (page === undefined) return false;
    cursor = page[0];
    if (page[1].length > 0) await visit(page[1]);
  } while (cursor !== '0');
  return true;
}
