import { defineKey } from 'forewarm';
import { createTestReader, runHandler } from 'forewarm/testing';
import { defineHandler } from 'forewarm/worker';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { coded, failureOf } from '../support/failure.js';

const link = defineKey('link:{id}', {
  ttl: '1m',
  params: z.object({ id: z.coerce.number().int() }),
  value: z.instanceof(URL),
  codec: { encode: (url) => url.origin, decode: (origin: string) => new URL(origin) },
});
const anything = defineKey('anything', { ttl: '1m' });

test('params go through their schema, and the value through the codec', async () => {
  const handler = defineHandler(link, { load: ({ id }) => new URL(`https://n${id + 1}.test/dropped`) });
  expect((await runHandler(handler, { id: '1' }))?.href).toBe('https://n2.test/');
  expect(await failureOf(runHandler(handler, { id: 'x' }))).toMatchObject(coded('INVALID_PARAMS', 'id'));
});

test('null is absent', async () => {
  expect(await runHandler(defineHandler(anything, { load: () => null }))).toBeUndefined();
});

test.each([
  [() => ({ a: [new URL('https://a.test')] }), coded('INVALID_VALUE', 'a')],
  [() => Promise.reject(new Error('no database')), coded('LOAD_FAILED', 'no database')],
  [() => new Promise(() => {}), coded('LOAD_FAILED', 'timed out')],
])('a handler fails as it would in a worker (%#)', async (load, expected) => {
  const handler = defineHandler(anything, { load, timeout: '20ms' });
  expect(await failureOf(runHandler(handler))).toMatchObject(expected);
});

test('the context has the reason and the previous value', async () => {
  const handler = defineHandler(anything, { load: async (_, ctx) => [ctx.reason, await ctx.previous()] });
  expect(await runHandler(handler)).toEqual(['miss', undefined]);
  expect(await runHandler(handler, {}, { reason: 'early', previous: 0 })).toEqual(['early', 0]);
  const misspelt = runHandler(handler, {}, { reason: 'soon' as never });
  expect(await failureOf(misspelt)).toMatchObject(coded('INVALID_CONFIG', 'reason'));
});

test('a loadMany gets one item', async () => {
  const handler = defineHandler(anything, { loadMany: (items) => items[0].resolve(items.length) });
  expect(await runHandler(handler)).toBe(1);
});

test('inputs come from the reader that it is given', async () => {
  const name = defineKey('name', { ttl: '1m' });
  const handler = defineHandler(anything, { load: async (_, ctx) => `Hello, ${await ctx.get(name)}` });
  const reader = createTestReader({ handlers: [] });
  await reader.set(name, undefined, 'Ada');
  expect(await runHandler(handler, {}, { reader })).toBe('Hello, Ada');
  expect(await failureOf(runHandler(handler))).toMatchObject(coded('LOAD_FAILED', 'option reader'));
});

test('a signal aborts the handler and rejects the call', async () => {
  let seen: AbortSignal | undefined;
  const handler = defineHandler(anything, { load: (_, ctx) => new Promise(() => (seen = ctx.signal)) });
  const controller = new AbortController();
  const run = runHandler(handler, {}, { signal: controller.signal });
  controller.abort('enough');
  await expect(run).rejects.toBe('enough');
  expect(seen?.aborted).toBe(true);
});
