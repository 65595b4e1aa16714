import { z } from 'zod';
import { type CustomType, typesOption } from '../entries/codec/custom-types.js';
import type { Policy } from '../entries/freshness.js';
import { type Codec, Values } from '../entries/values.js';
import { ForewarmError } from '../errors.js';
import { callback, type Duration, delay, lifetime, parseOptions, positive } from '../options.js';
import { type Origin, originOption, ownOrigin } from './origin.js';
import { Naming } from './params.js';
import { type FieldsOf, fingerprintOf, type Pattern, parsePattern } from './pattern.js';
import { type Schema, schemaOption } from './schema.js';

/** A key definition, as `defineKey` returns it. Readers and handlers take their types from it. */
export interface Key<ParamsIn = unknown, Params = unknown, Value = unknown, ValueIn = unknown> {
  readonly pattern: string;
  readonly version: number;
  /** Carries the types, and is never set. */
  readonly '~types'?: { paramsIn: ParamsIn; params: Params; value: Value; valueIn: ValueIn };
}

export type ParamsInOf<K extends Key> = NonNullable<K['~types']>['paramsIn'];
export type ParamsOf<K extends Key> = NonNullable<K['~types']>['params'];
export type ValueOf<K extends Key> = NonNullable<K['~types']>['value'];
export type ValueInOf<K extends Key> = NonNullable<K['~types']>['valueIn'];

type PatternParams<Text extends string> = string extends Text
  ? Record<string, string>
  : [FieldsOf<Text>] extends [never]
    ? Record<string, never>
    : { [Field in FieldsOf<Text>]: string };

type Present<Value> = unknown extends Value ? Value : NonNullable<Value>;

export interface KeyOptions<ParamsIn, Params, Value, ValueIn, Stored> {
  /** Fresh for at most this long after it is written. */
  ttl: Duration;
  /** Each write's TTL is shortened by a random share up to this. Default 0.1. */
  jitter?: number;
  /** How eagerly reads ask for an early refresh; 0 turns that off. Default 1. */
  beta?: number;
  /** Past its TTL, serve the value this long while it refreshes. */
  stale?: Duration;
  /** Past its TTL, serve the value this long if loading fails or the wait runs out. */
  staleIfError?: Duration;
  /** How long "absent" is remembered. Default: 30s, or `ttl` if that is shorter. */
  absentTtl?: Duration;
  /** How long a read with nothing to serve waits for a worker. Default 5s. */
  wait?: Duration;
  /** Fields that the pattern does not name are hashed into the key. Default: strings. */
  params?: Schema<ParamsIn, Params>;
  /** Parsed once, on write. Its output is stored, and a reader with another schema checks that it fits. */
  value?: Schema<ValueIn, Value>;
  /** From `defineType`: the classes whose instances the value may hold, at any depth. */
  types?: readonly CustomType[];
  codec?: Codec<Present<Value>, Stored>;
  /** Names by which `invalidateTag` finds the entry. Applied to loads and to `set` alike. */
  tags?: NoInfer<(params: Params, value: Present<Value>) => readonly string[]>;
  /** Raise it by one for a change that old readers cannot read. Versions never read each other's entries. Default 1. */
  version?: number;
  /** Patterns that share an origin share its queue and limits. Default: one of its own, without limits. */
  origin?: Origin;
  /** Also keep fresh entries in the reader's memory, where every write reaches them. A duration caps a copy's life. */
  local?: boolean | Duration;
}

type TagsFunction = (params: Record<string, unknown>, value: unknown) => unknown;

const keyOptions = z.strictObject({
  ttl: positive(lifetime),
  jitter: z.number().min(0).lt(1).default(0.1),
  beta: z.number().min(0).default(1),
  stale: lifetime.default(0),
  staleIfError: lifetime.default(0),
  absentTtl: lifetime.optional(),
  wait: delay.default(5000),
  local: z
    .union([z.boolean(), delay], `must be true, false or a duration of at most 24d, such as '10s'`)
    .default(0),
  version: z.number().int().min(1).max(1e9).default(1),
  tags: callback<TagsFunction>().optional(),
  origin: originOption.optional(),
  params: schemaOption.optional(),
  value: schemaOption.optional(),
  types: typesOption.default([]),
  codec: z
    .custom<Codec<unknown>>(
      (codec) => z.object({ encode: callback(), decode: callback() }).safeParse(codec).success,
      'must have the functions encode and decode',
    )
    .optional(),
});

/** What it takes to name a key definition's entries and to queue its loads. */
export interface Family extends Key {
  /** Pattern and version, short and safe for Redis key names. */
  readonly slug: string;
  readonly origin: Origin;
}

/** What a `Key` is inside. */
export interface Definition extends Family {
  /** Pattern and version: what readers and workers agree on. */
  readonly id: string;
  readonly syntax: Pattern;
  readonly policy: Policy;
  readonly naming: Naming;
  readonly values: Values;
  readonly tags: TagsFunction | undefined;
}

export function defineKey<
  const Text extends string,
  Params extends { [Field in FieldsOf<Text>]: unknown } = PatternParams<Text> & {
    [Field in FieldsOf<Text>]: unknown;
  },
  ParamsIn = Params,
  Value = unknown,
  ValueIn = Value,
  Stored = unknown,
>(
  pattern: Text,
  options: KeyOptions<ParamsIn, Params, Value, ValueIn, Stored>,
): NoInfer<Key<ParamsIn, Params, Present<Value>, ValueIn>> {
  const syntax = parsePattern(pattern);
  const { params, value, types, codec, absentTtl, version, tags, origin, local, ...timing } = parseOptions(
    `defineKey(${JSON.stringify(pattern)})`,
    keyOptions,
    options ?? {},
  );
  const definition: Definition = {
    pattern,
    version,
    id: definitionId(pattern, version),
    syntax,
    policy: {
      ...timing,
      local: local === true ? timing.ttl : local || 0,
      absentTtl: absentTtl ?? Math.min(30_000, timing.ttl),
    },
    slug: slugOf(pattern, version),
    origin: origin ?? ownOrigin(syntax),
    naming: new Naming(syntax, params),
    values: new Values(pattern, value, codec, types),
    tags,
  };
  return Object.freeze(definition) as Key as Key<ParamsIn, Params, Present<Value>, ValueIn>;
}

export function definitionId(pattern: string, version: number): string {
  return `${pattern}#${version}`;
}

export function slugOf(pattern: string, version: number): string {
  return `${fingerprintOf(pattern)}.${version}`;
}

export function definitionOf(key: unknown): Definition {
  if ((key as Definition | undefined)?.naming !== undefined) return key as Definition;
  throw new ForewarmError('INVALID_CONFIG', 'The key must be one that defineKey returned');
}
