import { ForewarmError } from '../../errors.js';

export const MAX_INHERITED_TAGS = 10_000;
/** `previous()` withholds a value with more, or inputs would pile up from load to load until none could succeed. */
export const MAX_CARRIED_TAGS = MAX_INHERITED_TAGS / 2;
const MAX_CHARACTERS = 1_000_000;

/** The tags that one value has inherited so far. Past its limits it only remembers that it overflowed. */
export class InheritedTagSet {
  readonly tags = new Set<string>();
  private characters = 0;

  get overflowed(): boolean {
    return this.tags.size > MAX_INHERITED_TAGS || this.characters > MAX_CHARACTERS;
  }

  add(tags: Iterable<string>): this {
    for (const tag of tags) {
      if (this.overflowed) break;
      if (this.tags.has(tag)) continue;
      this.tags.add(tag);
      this.characters += tag.length;
    }
    return this;
  }
}

export function tooManyInputs(pattern: string): ForewarmError {
  return new ForewarmError(
    'INVALID_VALUE',
    `Invalid value for ${pattern}: it has too many inputs. Their keys and tags, at all depths together, are past the limit of ${MAX_INHERITED_TAGS}, or of a million characters. Load fewer, larger inputs`,
  );
}
