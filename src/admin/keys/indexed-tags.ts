import { ANY_TAG } from '../../keys/tags.js';
import type { Connections } from '../../redis/connections.js';

const MOST_MEMBERS_SCANNED = 200_000;

/** The tags of its own under which the index lists an entry. It is ordered by tag, so this scans: undefined if it is too large. */
export async function indexedTags(
  { queue, names }: Connections,
  entryKey: string,
): Promise<string[] | undefined> {
  const [, members = ''] = names.tags;
  if ((await queue.run((client) => client.zcard(members))) > MOST_MEMBERS_SCANNED) return undefined;
  const glob = `*${entryKey.replace(/[\\*?[\]]/g, '\\$&')}`;
  const tags = new Set<string>();
  let cursor = '0';
  do {
    const [next, found] = await queue.run((client) =>
      client.zscan(members, cursor, 'MATCH', glob, 'COUNT', 2000),
    );
    cursor = next;
    // Members alternate with their scores. lua/lib/tags.lua has their spelling; a ~ marks an inherited tag.
    for (const member of found.filter((text, index) => index % 2 === 0 && !text.startsWith('~'))) {
      tags.add(member.slice(member.indexOf(':') + 1, -entryKey.length));
    }
  } while (cursor !== '0');
  return [...tags].filter((tag) => tag !== ANY_TAG);
}
