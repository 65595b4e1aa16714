import { defineKey, type Key } from 'forewarm';
import type { Random } from 'random';
import { z } from 'zod';
import type { Limits, Offer, Slot } from '../checker/records.js';

export const VERSIONS = [1, 2];
export const WAIT_MS = 400;
const TTL_MS = 250;
const TAGS_OF_A_KIND = 4;

const PATTERNS = {
  plain: {},
  stale: { stale: 200 },
  fallible: { staleIfError: 300, tags: paramTags },
  tagged: { stale: 100, tags: valueTags },
  local: { local: 60 },
  taggedLocal: { local: 60, tags: valueTags },
  evicted: {},
} as Record<string, { stale?: number; staleIfError?: number; local?: number; tags?: typeof valueTags }>;

export const patterns = Object.keys(PATTERNS);

export const limits: Limits = Object.fromEntries(
  Object.entries(PATTERNS).map(([pattern, { stale = 0, staleIfError = 0, local = 0 }]) => [
    pattern,
    { maxAge: TTL_MS + Math.max(stale, staleIfError), local },
  ]),
);

export interface Value {
  readonly name: string;
  readonly group: number;
}

const keys = new Map<string, Key>();
for (const [pattern, { stale = 0, staleIfError = 0, local = 0, tags }] of Object.entries(PATTERNS)) {
  for (const version of VERSIONS) {
    const key = defineKey(`${pattern}:{id}`, {
      params: z.object({ id: z.number() }),
      value: z.custom<Value>(),
      version,
      ttl: `${TTL_MS}ms`,
      wait: `${WAIT_MS}ms`,
      stale: `${stale}ms`,
      staleIfError: `${staleIfError}ms`,
      local: `${local}ms`,
      tags,
    });
    keys.set(`${pattern} ${version}`, key);
  }
}

export function keyOf({ pattern, version }: Omit<Slot, 'id'>): Key {
  return keys.get(`${pattern} ${version}`) as Key;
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
