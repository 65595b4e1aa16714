import { hash } from 'node:crypto';
import { types } from 'node:util';
import { Decoder, encode } from '../entries/codec/codec.js';
import { type SizeLimit, Unstorable } from '../entries/codec/storable.js';
import { ForewarmError } from '../errors.js';
import { canonical, looksLikeAnotherType } from './param-encoding.js';
import { type Pattern, splitKey } from './pattern.js';
import { PatternField } from './pattern-field.js';
import { compiled, parseWith, type Schema, shapeOf } from './schema.js';
import { inputFields } from './schemas/field-types.js';
import { treeOf } from './schemas/tree.js';

export type Params = Record<string, unknown>;

const MAX_KEY_BYTES = 4096;
const PARAMS_LIMIT: SizeLimit = { bytes: 64 * 1024, name: '64 KB' };
const HASH_LENGTH = 22;
/** Every name of a key with five strings that look like numbers. */
const MAX_NAMES = 32;

/** Params that are the schema's output already, and that `parse` must not transform again. */
class Parsed {
  readonly params: Params;

  constructor(params: Params) {
    this.params = params;
  }
}

/** Validates a key's params and spells the key that they name. */
export class Naming {
  /** As the key was given it. */
  readonly schema: Schema | undefined;
  readonly fields: readonly PatternField[];
  private readonly pattern: Pattern;
  private readonly compiled: Schema | undefined;
  /** Whether the schema makes a new plain object of its input, as an object schema does. */
  private readonly makesObject: boolean;
  private readonly renamed: boolean;
  private readonly subject: string;

  constructor(pattern: Pattern, schema: Schema | undefined) {
    const shape = schema && shapeOf(schema);
    const missing = shape && pattern.placeholders.find(({ field }) => !Object.hasOwn(shape, field));
    if (missing) {
      throw new ForewarmError(
        'INVALID_CONFIG',
        `defineKey(${JSON.stringify(pattern.text)}): params: the schema has no field "${missing.field}"`,
      );
    }
    this.schema = schema;
    this.fields = pattern.placeholders.map((placeholder) => new PatternField(placeholder, schema));
    this.pattern = pattern;
    this.compiled = schema && compiled(schema);
    this.makesObject = shape !== undefined;
    this.renamed = this.fields.some((field) => field.renamed);
    this.subject = `Invalid params for ${pattern.text}`;
  }

  /** The result shares no object with `input`, so the caller may go on to change its own. */
  parse(input: unknown = {}): Params {
    if (input instanceof Parsed) return this.copy(input.params);
    const params = this.compiled ? parseWith(this.compiled, input, 'INVALID_PARAMS', this.subject) : input;
    if (typeof params !== 'object' || params === null || Array.isArray(params)) {
      throw this.refuse('params must be an object');
    }
    if (!this.compiled) return this.strings(params as Params);
    return this.snapshot(params as Params, this.makesObject && params !== input);
  }

  /** Parsed params, for code that might change them. */
  copy(params: Params): Params {
    return this.snapshot(params, false);
  }

  /** What to pass to a reader in place of params, for ones that the schema has produced already. */
  asInput(params: Params): unknown {
    return new Parsed(params);
  }

  /** The key as people write it, such as `product:42`. */
  name(params: Params): string {
    let name = this.pattern.head;
    for (const field of this.fields) {
      const text = field.encode(params[field.name]);
      if (text === undefined) {
        throw this.refuse(`${field.name}: must be a string, number, BigInt, boolean, valid Date or null`);
      }
      name += text + field.tail;
    }
    let fields = 0;
    for (const _ in params) fields++;
    if (fields !== this.fields.length) name += this.hashOfOthers(params);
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

  /** The name under which 0.1.0 stored the key `name`, if that was another. */
  legacyName(name: string, params: Params): string | undefined {
    if (!this.renamed) return undefined;
    const [legacy] = this.respell(name, (field) => [field.legacyText(params[field.name])]);
    return legacy === name ? undefined : legacy;
  }

  /**
   * The names that 0.1.0, or a process with another params schema, may have for the key `name`. A write
   * invalidates them as well. There are none unless a string looks like another type, as '42' does.
   * With `spareOwn`, it leaves out those that this schema has for other params: setting '42' keeps 42.
   */
  otherNames(name: string, params: Params, spareOwn = false): string[] {
    if (!this.fields.some((field) => looksLikeAnotherType(params[field.name]))) return [];
    const names = this.respell(name, (field) => {
      const value = params[field.name];
      return field.everyText(value).slice(0, spareOwn && field.declaresRivalOf(value) ? 1 : 2);
    });
    const legacy = this.legacyName(name, params);
    if (legacy !== undefined && !names.includes(legacy)) names.push(legacy);
    return names.filter((other) => other !== name);
  }

  /** The parsed params that a name spells. Undefined if it does not fit the pattern, or hashes some. */
  paramsOf(name: string): Params | undefined {
    const texts = name.includes('#') ? undefined : splitKey(this.pattern, name);
    return (
      texts &&
      Object.fromEntries(this.fields.map((field, at) => [field.name, field.decode(texts[at] as string)]))
    );
  }

  /** The pattern's fields, then any others that the schema's input names. */
  get inputFields(): string[] {
    const named = this.schema ? inputFields(treeOf(this.schema)) : [];
    return [...new Set([...this.fields.map(({ name }) => name), ...named])];
  }

  holdsOnlyStrings(name: string): boolean {
    return this.fields.some((field) => field.name === name && field.onlyStrings);
  }

  /** Params as text, for a job. `parse` has bounded them: a refusal here would fail a whole batch. */
  pack(params: Params): string {
    return this.encode(params, Number.POSITIVE_INFINITY).toString('base64');
  }

  /** `name` with each combination of texts for its fields. */
  private respell(name: string, textsOf: (field: PatternField) => string[]): string[] {
    let names = [this.pattern.head];
    for (const field of this.fields) {
      names = textsOf(field)
        .flatMap((text) => names.map((start) => start + text + field.tail))
        .slice(0, MAX_NAMES);
    }
    const hashAt = name.indexOf('#');
    return hashAt < 0 ? names : names.map((other) => other + name.slice(hashAt));
  }

  /** `isOwn` says that the outermost object is plain, and nobody else's. */
  private snapshot(params: Params, isOwn: boolean): Params {
    if (!isOwn && Object.getOwnPropertySymbols(params).length > 0) return this.deepCopy(params);
    const copy = isOwn ? params : { ...params };
    for (const field in copy) {
      const value = copy[field];
      if (typeof value === 'function' || typeof value === 'symbol') return this.deepCopy(params);
      if (typeof value !== 'object' || value === null) continue;
      if (!types.isDate(value)) return this.deepCopy(params);
      copy[field] = new Date(value.getTime());
    }
    return copy;
  }

  /** Also refuses what could not travel to a worker. */
  private deepCopy(params: Params): Params {
    return decoder.decode(this.encode(params, PARAMS_LIMIT.bytes), 0) as Params;
  }

  private strings(input: Params): Params {
    const params: Params = {};
    for (const { name } of this.fields) {
      const value = input[name];
      if (typeof value !== 'string') {
        throw this.refuse(
          value === undefined
            ? `${name}: is missing`
            : `${name}: must be a string. Give the key a params schema for other types`,
        );
      }
      params[name] = value;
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
    const others = { ...params };
    for (const { name } of this.fields) others[name] = undefined;
    const text = canonical(others);
    if (Buffer.byteLength(text) > PARAMS_LIMIT.bytes) {
      throw this.refuse(`the params are past the limit of ${PARAMS_LIMIT.name}`);
    }
    return text === '{}' ? '' : `#${hash('sha256', text, 'base64url').slice(0, HASH_LENGTH)}`;
  }

  private encode(params: Params, bytes: number): Buffer {
    try {
      return encode(params, { ...PARAMS_LIMIT, bytes });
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
