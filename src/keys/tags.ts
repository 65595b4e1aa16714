import { ForewarmError, messageOf } from '../errors.js';
import type { Definition } from './key.js';
import type { Params } from './params.js';

const MAX_TAGS = 1000;
const MAX_TAG_BYTES = 1024;
const TAG_RULE = `a string of 1 to ${MAX_TAG_BYTES} bytes (1 KB)`;

/** Invalidated together with every tag. No caller can name it. */
export const ANY_TAG = '';

const NO_TAGS: readonly string[] = [];

function isTag(tag: unknown): tag is string {
  return typeof tag === 'string' && tag !== '' && Buffer.byteLength(tag) <= MAX_TAG_BYTES;
}

/** A tag as it stands among the inherited ones, which also name keys and patterns. */
export function explicitTag(tag: string): string {
  return `t:${tag}`;
}

export function parseTag(tag: unknown): string {
  if (isTag(tag)) return tag;
  throw new ForewarmError('INVALID_PARAMS', `Invalid tag: a tag is ${TAG_RULE}`);
}

export function tagsOf({ tags, pattern }: Definition, params: Params, value: unknown): readonly string[] {
  if (tags === undefined) return NO_TAGS;
  // Tags that come from the value are unknown while there is none, and creating it may invalidate any.
  if (value === undefined && tags.length !== 1) return [ANY_TAG];
  const refuse = (problem: string): ForewarmError =>
    new ForewarmError('INVALID_VALUE', `Invalid value for ${pattern}: its tags function ${problem}`);

  let result: unknown;
  try {
    result = tags(params, value);
  } catch (error) {
    if (value === undefined) return [ANY_TAG];
    throw refuse(`threw: ${messageOf(error)}`);
  }
  if (!Array.isArray(result) || !result.every(isTag))
    throw refuse(`must return an array, each item ${TAG_RULE}`);
  const distinct = [...new Set(result)];
  if (distinct.length > MAX_TAGS) throw refuse(`returned more than the limit of ${MAX_TAGS} tags`);
  return distinct;
}
