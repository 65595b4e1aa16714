import { hash } from 'node:crypto';
import { Decoder, encode } from '../entries/codec.js';
import { survey, Unstorable } from '../entries/storable.js';
import { ForewarmError } from '../errors.js';
import { canonical, paramEncoder, spellingsOf } from './param-encoding.js';
import type { Pattern } from './pattern.js';
import { compiled, parseWith, type Schema, shapeOf, yieldsOnlyStrings } from './schema.js';

export type Params = Record<string, unknown>;

const MAX_KEY_BYTES = 4096;
const MAX_PARAMS_BYTES = 64 * 1024;
const PARAMS_LIMIT = '64 KB';
const HASH_LENGTH = 22;
/** Every spelling of a key with five params that look like numbers. */
const MAX_SPELLINGS = 32;

interface Part {
  readonly field: string;
  readonly tail: string;
  readonly onlyStrings: boolean;
  readonly spell: (value: unknown) => string | undefined;
}

/** Validates a key's params and spells the key that they name. */
export class Naming {
  /** Whether the pattern names every param that there can be. */
  readonly namesAll: boolean;
  /** As the key was given it. */
  readonly schema: Schema | undefined;
  private readonly head: string;
  private readonly parts: readonly Part[];
  private readonly compiled: Schema | undefined;
  private readonly subject: string;

  constructor(pattern: Pattern, schema: Schema | undefined) {
    const shape = schema && shapeOf(schema);
    this.namesAll = !schema || (!!shape && Object.keys(shape).length === pattern.placeholders.length);
    this.head = pattern.head;
    this.schema = schema;
    this.compiled = schema && compiled(schema);
    this.subject = `Invalid params for ${pattern.text}`;
    this.parts = pattern.placeholders.map(({ field, tail }) => {
      if (shape !== undefined && !Object.hasOwn(shape, field)) {
        throw new ForewarmError(
          'INVALID_CONFIG',
          `defineKey(${JSON.stringify(pattern.text)}): params: the schema has no field "${field}"`,
        );
      }
      const onlyStrings = schema === undefined || yieldsOnlyStrings(shape?.[field]);
      return { field, tail, onlyStrings, spell: paramEncoder(tail.charAt(0), onlyStrings) };
    });
  }

  parse(input: unknown = {}): Params {
    const params = this.compiled ? parseWith(this.compiled, input, 'INVALID_PARAMS', this.subject) : input;
    if (typeof params !== 'object' || params === null || Array.isArray(params)) {
      throw this.refuse('params must be an object');
    }
    return this.schema ? (params as Params) : this.strings(params as Params);
  }

  /** The key as people write it, such as `product:42`. */
  name(params: Params): string {
    let name = this.head;
    for (const { field, tail, spell } of this.parts) {
      const text = spell(params[field]);
      if (text === undefined) {
        throw this.refuse(`${field}: must be a string, number, BigInt, boolean, valid Date or null`);
      }
      name += text + tail;
    }
    let fields = 0;
    for (const _ in params) fields++;
    if (fields !== this.parts.length) name += this.hashOfOthers(params);
    if (name.length * 3 > MAX_KEY_BYTES && Buffer.byteLength(name) > MAX_KEY_BYTES) {
      throw this.refuse(`the key is past the limit of 4 KB (${MAX_KEY_BYTES} bytes)`);
    }
    return name;
  }

  /** Whether `name` is the key of these parsed params, as any process or release spells it. Never throws. */
  spells(name: string, params: Params): boolean {
    try {
      const own = this.name(params);
      return name === own || this.otherNames(own, params).includes(name);
    } catch {
      return false;
    }
  }

  /**
   * The names that a process with another params schema may have for the key `name`, which a write must
   * invalidate as well. There are none unless a string param looks like another type, as '42' does.
   */
  otherNames(name: string, params: Params): string[] {
    let names = [this.head];
    for (const { field, tail, spell } of this.parts) {
      const spellings = spellingsOf(params[field], spell(params[field]) as string);
      names = spellings.flatMap((text) => names.map((start) => start + text + tail)).slice(0, MAX_SPELLINGS);
    }
    const hashed = name.slice(names[0]?.length);
    return names.slice(1).map((other) => other + hashed);
  }

  holdsOnlyStrings(field: string): boolean {
    return this.parts.some((part) => part.field === field && part.onlyStrings);
  }

  /** Params as text, for a job. `name` has bounded them: a refusal here would fail a whole batch of asks. */
  pack(params: Params): string {
    return this.storing(() => encode(params, Number.POSITIVE_INFINITY, PARAMS_LIMIT)).toString('base64');
  }

  private strings(input: Params): Params {
    const params: Params = {};
    for (const { field } of this.parts) {
      const value = input[field];
      if (typeof value !== 'string') {
        throw this.refuse(
          value === undefined
            ? `${field}: is missing`
            : `${field}: must be a string. Give the key a params schema for other types`,
        );
      }
      params[field] = value;
    }
    // Ignoring a field would give two different requests one entry.
    for (const field in input) {
      if (!Object.hasOwn(params, field) && input[field] !== undefined) {
        throw this.refuse(`${field}: is not in the pattern. Give the key a params schema for further fields`);
      }
    }
    return params;
  }

  private hashOfOthers(params: Params): string {
    this.storing(() => survey(params, MAX_PARAMS_BYTES, PARAMS_LIMIT));
    const others = { ...params };
    for (const { field } of this.parts) others[field] = undefined;
    const text = canonical(others);
    if (Buffer.byteLength(text) > MAX_PARAMS_BYTES) {
      throw this.refuse(`the params are past the limit of ${PARAMS_LIMIT}`);
    }
    return text === '{}' ? '' : `#${hash('sha256', text, 'base64url').slice(0, HASH_LENGTH)}`;
  }

  private storing<T>(step: () => T): T {
    try {
      return step();
    } catch (error) {
      throw error instanceof Unstorable ? this.refuse(error.describe('params')) : error;
    }
  }

  private refuse(problem: string): ForewarmError {
    return new ForewarmError('INVALID_PARAMS', `${this.subject}: ${problem}`);
  }
}

const decoder = new Decoder();

export function unpackParams(text: string): Params {
  return decoder.decode(Buffer.from(text, 'base64'), 0) as Params;
}
