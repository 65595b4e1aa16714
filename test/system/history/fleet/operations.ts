import type { Reader } from 'forewarm';
import type { Random } from 'random';
import { LEASE_MS } from '../../../../src/invalidation/local-copies/holder-registry.js';
import { type Answer, type Slot, scopes, type Write } from '../checker/records.js';
import {
  drawId,
  drawTag,
  drawValue,
  isInput,
  keyOf,
  patterns,
  type Value,
  VERSIONS,
  WAIT_MS,
} from './catalog.js';

export const REDIS_TIMEOUT_MS = 1000;
const LIMIT = WAIT_MS + REDIS_TIMEOUT_MS;
/** Bulk calls, reloads and writes to inputs bound each step, not the whole. With so few keys they take a handful. */
const BULK_LIMIT = 10 * REDIS_TIMEOUT_MS;

export type Operation = { readonly method: string; readonly limit: number } & (
  | { readonly type: 'read'; run(reader: Reader): Promise<Answer[]> }
  | (Pick<Write, 'type' | 'scope' | 'offer'> & { run(reader: Reader): Promise<unknown> })
);

function drawSlot(random: Random, among: string[]): Slot {
  const pattern = random.choice(among) as string;
  return { pattern, version: random.choice(VERSIONS) as number, id: drawId(random) };
}

export function answer(slot: Slot, value: unknown): Answer {
  return { ...slot, value: value === undefined ? null : (value as Value).name };
}

export function drawRead(random: Random, among: string[]): Operation {
  const slot = drawSlot(random, among);
  const key = keyOf(slot);
  const params = { id: slot.id };
  const draw = random.float();
  if (draw < 0.35) {
    const run = async (reader: Reader) => [answer(slot, await reader.get(key, params))];
    return { type: 'read', method: 'get', limit: LIMIT, run };
  }
  if (draw < 0.4) {
    const list = [params, { id: drawId(random) }, { id: drawId(random) }];
    const run = async (reader: Reader) => {
      const values = await reader.getMany(key, list);
      return list.map(({ id }, index) => answer({ ...slot, id }, values[index]));
    };
    return { type: 'read', method: 'getMany', limit: LIMIT, run };
  }
  const waits = draw < 0.6;
  const run = async (reader: Reader) => {
    const { status, value } = await reader.getEntry(key, params, waits ? undefined : { wait: 0 });
    return status === 'miss' ? [] : [answer(slot, value)];
  };
  return waits
    ? { type: 'read', method: 'getEntry', limit: LIMIT, run }
    : { type: 'read', method: 'getEntry, wait 0', limit: REDIS_TIMEOUT_MS, run };
}

export function drawWrite(random: Random, process: string): Operation {
  const slot = drawSlot(random, patterns);
  const key = keyOf(slot, random.boolean());
  const params = { id: slot.id };
  const bulk = { type: 'write', limit: BULK_LIMIT } as const;
  const single = isInput(slot.pattern) ? bulk : ({ type: 'write', limit: LIMIT + LEASE_MS } as const);
  const scope = scopes.key(slot);
  const draw = random.float();
  if (draw < 0.4) {
    const { value, offer } = drawValue(random, process, slot);
    return { ...single, method: 'set', scope, offer, run: (reader) => reader.set(key, params, value) };
  }
  if (draw < 0.6) {
    return { ...single, limit: LIMIT, method: 'refresh', run: (reader) => reader.refresh(key, params) };
  }
  const options = { reload: random.float() < 0.25 };
  const invalidation = (
    method: string,
    scope: string,
    run: (reader: Reader) => Promise<unknown>,
  ): Operation => ({
    ...(method === 'invalidate' && !options.reload ? single : bulk),
    method: options.reload ? `${method}, reload` : method,
    scope,
    run,
  });
  if (draw < 0.85)
    return invalidation('invalidate', scope, (reader) => reader.invalidate(key, params, options));
  if (draw < 0.9)
    return invalidation('invalidateMany', scope, (reader) => reader.invalidateMany(key, [params], options));
  if (draw < 0.98) {
    const tag = drawTag(random);
    return invalidation('invalidateTag', scopes.tag(tag), (reader) => reader.invalidateTag(tag, options));
  }
  return invalidation('invalidateAll', scopes.all(slot.pattern), (reader) =>
    reader.invalidateAll(key, options),
  );
}
