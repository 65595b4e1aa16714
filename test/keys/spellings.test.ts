import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { z } from 'zod';
import { eventually } from '../support/eventually.js';
import { test } from '../support/fixture.js';

const define = (id) => defineKey('user:{id}', { ttl: '1h', wait: '20s', params: z.object({ id }) });
const plain = define(z.string());
const defaulted = define(z.string().default('1'));
const trimmed = define(z.string().transform((id) => id.trim()));
const either = define(z.union([z.string(), z.number()]));
const id = { id: '42' };

const peek = async (reader, key, params = id) => (await reader.getEntry(key, params, { wait: 0 })).value;

test('schemas of strings share one entry', async ({ rig }) => {
  const reader = rig.reader();

  await reader.set(plain, id, 'shared');

  expect(await peek(reader, defaulted)).toBe('shared');
});

test.for([
  ['invalidate', (reader, key) => reader.invalidate(key, id)],
  ['invalidateMany', (reader, key) => reader.invalidateMany(key, [id])],
  ['set', (reader, key) => reader.set(key, id, 'new')],
] as const)('%s reaches the entry under its other spelling', async ([, write], { rig }) => {
  const reader = rig.reader();

  for (const [stored, writer] of [
    [trimmed, plain],
    [plain, trimmed],
  ]) {
    await reader.set(stored, id, 'old');
    await write(reader, writer);
    expect(await peek(reader, stored)).toBeUndefined();
  }
});

test("a union keeps 42 and '42' apart", async ({ rig }) => {
  const reader = rig.reader();

  await reader.set(either, { id: 42 }, 'number');
  await reader.set(either, id, 'string');

  expect([await peek(reader, either, { id: 42 }), await peek(reader, either)]).toEqual(['number', 'string']);
});

test('an entry under the name that 0.1.0 gave it is a hit, until it is invalidated', async ({ rig }) => {
  await rig.worker([defineHandler(defaulted, { load: () => 'loaded' })]);
  const reader = rig.reader();
  // It spells user:'42, as 0.1.0 did for a string with a default.
  await reader.set(trimmed, id, 'released');

  expect(await reader.getMany(defaulted, [id, { id: '43' }])).toEqual(['released', 'loaded']);
  await reader.invalidate(defaulted, id);
  expect(await reader.get(defaulted, id)).toBe('loaded');
});

test('once a load has replaced such an entry, it does not come back', async ({ rig }) => {
  const tags = (_params, value) => [value];
  const withTags = (id) => defineKey('user:{id}', { ttl: '1h', wait: '20s', params: z.object({ id }), tags });
  const tagged = withTags(z.string().default('1'));
  await rig.worker([defineHandler(tagged, { load: () => 'loaded' })]);
  const reader = rig.reader();
  await reader.set(withTags(z.string().transform(String)), id, 'released');
  expect(await reader.get(tagged, id)).toBe('released');
  await reader.refresh(tagged, id);
  await eventually(async () => expect(await reader.get(tagged, id)).toBe('loaded'));

  await reader.invalidateTag('loaded');

  expect(await reader.get(tagged, id)).toBe('loaded');
});
