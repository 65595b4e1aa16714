import { createHash } from 'node:crypto';
import { ForewarmError } from '../errors.js';

/** The names in braces: `'id' | 'page'` for `'user:{id}:{page}'`. */
export type FieldsOf<Text extends string> = Text extends `${string}{${infer Field}}${infer Rest}`
  ? Field | FieldsOf<Rest>
  : never;

export interface Placeholder {
  readonly field: string;
  /** The literal text that follows it. */
  readonly tail: string;
}

export interface Pattern {
  readonly text: string;
  /** The literal text before the first placeholder. */
  readonly head: string;
  readonly placeholders: readonly Placeholder[];
  /** Keeps apart two patterns that can spell the same key, such as `user:{id}` and `user:me`. */
  readonly fingerprint: string;
}

const MAX_PATTERN_LENGTH = 256;

export function parsePattern(text: unknown): Pattern {
  if (typeof text !== 'string' || text === '' || text.length > MAX_PATTERN_LENGTH) {
    throw new ForewarmError(
      'INVALID_CONFIG',
      `defineKey: the pattern must be a string of 1 to ${MAX_PATTERN_LENGTH} characters, such as 'product:{id}'`,
    );
  }
  const refuse = (problem: string): ForewarmError =>
    new ForewarmError('INVALID_CONFIG', `defineKey(${JSON.stringify(text)}): the pattern ${problem}`);

  const [head = '', ...rest] = text.split(/\{([A-Za-z_]\w*)\}/);
  const placeholders: Placeholder[] = [];
  for (let index = 0; index < rest.length; index += 2) {
    const [field = '', tail = ''] = rest.slice(index, index + 2);
    if (field === '__proto__') throw refuse('cannot name {__proto__}');
    if (placeholders.some((other) => other.field === field)) throw refuse(`names {${field}} twice`);
    const last = index + 2 === rest.length;
    if (!(last && tail === '') && !/^[!"$&(-/:-@[-`|~ ]/.test(tail)) {
      throw refuse(`needs a separator such as ':' after {${field}}`);
    }
    placeholders.push({ field, tail });
  }
  if (/[{}#\p{Cc}\p{Cs}]/u.test(head + placeholders.map(({ tail }) => tail).join(''))) {
    throw refuse(`may hold braces only around a field's name, and no '#' or control character`);
  }
  return { text, head, placeholders, fingerprint: fingerprintOf(text) };
}

export function fingerprintOf(text: string): string {
  return createHash('sha256').update(text).digest('base64url').slice(0, 6);
}

/** The text of each field, if the key fits the pattern. A field ends at the first separator. */
export function splitKey({ head, placeholders }: Pattern, key: string): string[] | undefined {
  if (!key.startsWith(head)) return undefined;
  const fields: string[] = [];
  let rest = key.slice(head.length);
  for (const [index, { tail }] of placeholders.entries()) {
    const last = index === placeholders.length - 1;
    const end = last ? (rest.endsWith(tail) ? rest.length - tail.length : -1) : rest.indexOf(tail);
    if (end < 1) return undefined;
    fields.push(rest.slice(0, end));
    rest = rest.slice(end + tail.length);
  }
  return rest === '' ? fields : undefined;
}
