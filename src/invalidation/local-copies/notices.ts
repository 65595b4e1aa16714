import type { Definition } from '../../keys/key.js';
import type { Params } from '../../keys/params.js';
import { ANY_TAG, tagsOf } from '../../keys/tags.js';

/** What a write changed: one key, a whole pattern, or all that has a tag. */
export type Change = { readonly definition: Definition; readonly name?: string } | { readonly tag: string };

/** Tells holders which copies to drop. */
export interface Notice {
  /** `invalidated` drops every copy that has one of the tags. `replaced` drops only the keys that they name. */
  readonly kind: 'invalidated' | 'replaced';
  readonly tags: readonly string[];
  /** Where its writer waits for acknowledgements. */
  readonly ack?: { readonly writer: string; readonly id: number };
}

/** The one topic of all explicit tags, since a tag does not tell which patterns use it. */
export const TAGS_TOPIC = 't';

export function keyTag(fingerprint: string, name: string): string {
  return `k:${fingerprint}:${name}`;
}

export function patternTag(fingerprint: string): string {
  return `p:${fingerprint}`;
}

function explicitTag(tag: string): string {
  return `t:${tag}`;
}

export const ANY_COPY_TAG = explicitTag(ANY_TAG);

/** The first is the tag of its own key. */
export function tagsOfCopy(definition: Definition, name: string, params: Params, value: unknown): string[] {
  const { fingerprint } = definition.syntax;
  let own: readonly string[];
  try {
    own = tagsOf(definition, params, value);
  } catch {
    own = [ANY_TAG];
  }
  return [keyTag(fingerprint, name), patternTag(fingerprint), ...own.map(explicitTag)];
}

export function tagsOfChange(change: Change): string[] {
  if ('tag' in change) return [change.tag, ANY_TAG].map(explicitTag);
  const { fingerprint } = change.definition.syntax;
  return [change.name === undefined ? patternTag(fingerprint) : keyTag(fingerprint, change.name)];
}

/**
 * Holders register by topic, so that a write waits only for those that it may concern. The topic of a key's or a
 * pattern's tag is the pattern's fingerprint.
 */
export function topicOf(tag: string): string {
  return tag.startsWith('t:') ? TAGS_TOPIC : (tag.split(':', 2)[1] as string);
}

export function topicsOf(tags: readonly string[]): string[] {
  return [...new Set(tags.map(topicOf))];
}
