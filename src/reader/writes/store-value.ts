import { NO_TIMING, type Prepared, pendingEntry } from '../../entries/pending-entry.js';
import type { Invalidator } from '../../invalidation/invalidator.js';
import { JOIN_MARGIN_MS, UNTAGGED } from '../../invalidation/tag-index.js';
import type { Definition } from '../../keys/key.js';
import { ANY_TAG } from '../../keys/tags.js';

/**
 * The exchanges with Redis that store a value from `set`, within `withinMs`. Gives when it was written, 0 if
 * another write came in between, or undefined if it cannot be kept and the key must be invalidated instead.
 */
export async function storeValue(
  { entries, index, registry }: Invalidator,
  definition: Definition,
  entryKey: string,
  prepared: Prepared,
  withinMs: number,
): Promise<number | undefined> {
  const tagsDiffer = await registry.tagsDiffer(definition);
  const tags = tagsDiffer ? [...prepared.tags, ANY_TAG] : prepared.tags;
  const position = tags.length > 0 ? await index.begin(0) : UNTAGGED;
  const next = pendingEntry(definition, prepared, NO_TIMING, position.epoch);
  if (next.keepMs === 0) return undefined;
  // The token comes first: an `invalidateTag` that finds this key in the index must be able to stop it.
  const tokenMs = Math.max(withinMs, JOIN_MARGIN_MS);
  const token = await entries.beginSet(entryKey, position.epoch, tokenMs);
  // A write that is held up may land as late as its token lasts, and must not outlive its place in the index.
  const keepInIndex = next.keepMs + tokenMs - JOIN_MARGIN_MS;
  if (tags.length > 0 && !(await index.join(position, entryKey, keepInIndex, tags))) return undefined;
  const writtenAt = await entries.set(entryKey, token, next);
  // A worker with new tags may have started meanwhile, and its audit have passed this key.
  return !tagsDiffer && (await registry.tagsDiffer(definition)) ? undefined : writtenAt;
}
