import { defineKey, type Key } from 'forewarm';
import type { Random } from 'random';
import { z } from 'zod';
import type { Limits, Offer, Slot } from '../checker/records.js';

export const VERSIONS = [1, 2];
export const WAIT_MS = 400;
const TTL_MS = 250;
const TAGS_OF_A_KIND = 4;

interface Options {
  readonly ttl?: number;
  readonly stale?: number;
  readonly staleIfError?: number;
  readonly local?: true | '60ms';
  readonly tags?: typeof valueTags;
  /** The patterns that its values are made from. */
  readonly inputs?: readonly string[];
}

const PATTERNS: Record<string, Options> = {
  plain: {},
  stale: { stale: 200 },
  fallible: { staleIfError: 300, tags: paramTags },
  tagged: { stale: 100, tags: valueTags },
  local: { local: '60ms' },
  taggedLocal: { local: true, tags: valueTags },
  // Its copies outlast a holder's lease and any fault, so nothing but the lease keeps them from being served.
  lasting: { local: true, tags: valueTags, ttl: 8000 },
  evicted: {},
  // It has mostly expired by the time that its input changes, which breaks the chain to what was made from it.
  brief: { ttl: 20, inputs: ['stale'] },
  list: { stale: 100, inputs: ['tagged', 'evicted'] },
  // A diamond: it has `tagged` as an input of its own, and through `list`.
  page: { local: true, inputs: ['list', 'brief', 'tagged'] },
};

export const patterns = Object.keys(PATTERNS);
export const localPatterns = patterns.filter((pattern) => PATTERNS[pattern]?.local);
export const shortLivedPatterns = patterns.filter((pattern) => PATTERNS[pattern]?.ttl === undefined);

export function inputsOf(pattern: string): readonly string[] {
  return PATTERNS[pattern]?.inputs ?? [];
}

export function isInput(pattern: string): boolean {
  return patterns.some((other) => inputsOf(other).includes(pattern));
}

export const limits: Limits = Object.fromEntries(
  Object.entries(PATTERNS).map(([pattern, { ttl = TTL_MS, stale = 0, staleIfError = 0 }]) => [
    pattern,
    { maxAge: ttl + Math.max(stale, staleIfError) },
  ]),
);

export interface Value {
  readonly name: string;
  readonly group: number;
}

const keys = new Map<string, Key>();

/** A writer need not declare `local` to reach the copies. */
export function keyOf({ pattern, version }: Omit<Slot, 'id'>, declaresLocal = true): Key {
  const name = `${pattern} ${version} ${declaresLocal}`;
  const { ttl = TTL_MS, stale = 0, staleIfError = 0, local = false, tags } = PATTERNS[pattern] as Options;
  const key =
    keys.get(name) ??
    defineKey(`${pattern}:{id}`, {
      params: z.object({ id: z.number() }),
      value: z.custom<Value>(),
      version,
      ttl: `${ttl}ms`,
      wait: `${WAIT_MS}ms`,
      stale: `${stale}ms`,
      staleIfError: `${staleIfError}ms`,
      local: declaresLocal && local,
      tags,
    });
  keys.set(name, key);
  return key;
}

function paramTags({ id }: { id: number }): string[] {
  return [`shard:${id % TAGS_OF_A_KIND}`];
}

function valueTags(params: { id: number }, value: Value | undefined): string[] {
  return [...paramTags(params), ...(value ? [`group:${value.group}`] : [])];
}

export function drawTag(random: Random): string {
  return `${random.choice(['shard', 'group'])}:${random.int(0, TAGS_OF_A_KIND - 1)}`;
}

/** Hot keys make races frequent. Cold ones are in no tag's index while they load, so only its stamp guards them. */
export function drawId(random: Random): number {
  const draw = random.float();
  return random.int(0, draw < 0.9 ? 1 : draw < 0.99 ? 7 : 99);
}

let valuesDrawn = 0;

/** A value that no other load or set gives, or now and then "absent". */
export function drawValue(random: Random, process: string, slot: Slot): { value?: Value; offer: Offer } {
  const value =
    random.float() < 0.1
      ? undefined
      : { name: `${process}#${++valuesDrawn}`, group: random.int(0, TAGS_OF_A_KIND - 1) };
  const tags = PATTERNS[slot.pattern]?.tags?.(slot, value) ?? [];
  return { value, offer: { ...slot, value: value?.name ?? null, tags } };
}

/** For one second in four nothing is written and the `fallible` origin is down, so that entries grow old. */
export function isLull(time: number): boolean {
  return time % 4000 < 1000;
}
