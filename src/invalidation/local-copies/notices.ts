import { explicitTag } from '../../keys/tags.js';
import type { Target } from '../inherited-tags.js';

/** Tells holders which copies to drop. */
export interface Notice {
  /** `invalidated` drops every copy that has one of the tags. `replaced` drops only the keys that they name. */
  readonly kind: 'invalidated' | 'replaced';
  readonly tags: readonly string[];
  /** Where its writer waits for acknowledgements. */
  readonly ack?: { readonly writer: string; readonly id: number } | undefined;
}

/** The one topic of all explicit tags, since a tag does not tell which patterns use it. */
const TAGS_TOPIC = 't';
const EXPLICIT = explicitTag('');

/**
 * Holders register by topic, so that a write waits only for those that it may concern. The topic of a key's or a
 * pattern's tag is the pattern's fingerprint.
 */
export function topicOf(tag: string): string {
  return tag.startsWith(EXPLICIT) ? TAGS_TOPIC : (tag.split(':', 2)[1] as string);
}

/** The topic of every tag that a write to `target` reaches, without spelling them. */
export function topicOfTarget(target: Target): string {
  return 'tag' in target ? TAGS_TOPIC : target.definition.syntax.fingerprint;
}

export function topicsOf(tags: readonly string[]): string[] {
  return [...new Set(tags.map(topicOf))];
}
