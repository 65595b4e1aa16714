import { defineKey } from 'forewarm';
import { expect } from 'vitest';
import { entryNames } from '../support/entries.js';
import { test } from '../support/fixture.js';
import { heldHandler } from '../support/held-handler.js';
import type { Rig } from '../support/rig.js';

const film = defineKey('film', { ttl: '10m', wait: '20s', tags: () => ['films'] });

async function filled(rig: Rig) {
  const { handler, loads } = heldHandler(film);
  await rig.worker([handler]);
  const reader = rig.reader();
  await reader.set(film, undefined, 'old');
  async function reasonOfLoad(cause: Promise<unknown>) {
    const load = await loads.next();
    load.resolve('new');
    await Promise.all([cause, rig.events.next((event) => event.type === 'load')]);
    return load.ctx.reason;
  }
  return { reader, loads, reasonOfLoad };
}

test.for(['invalidate', 'invalidateTag', 'invalidateAll'] as const)(
  'after %s the reason is "invalidated"',
  async (call, { rig }) => {
    const { reader, reasonOfLoad } = await filled(rig);
    await (call === 'invalidateTag' ? reader[call]('films') : reader[call](film));
    expect(await reasonOfLoad(reader.get(film))).toBe('invalidated');
  },
);

test('a value that was set and is gone is a plain miss', async ({ rig }) => {
  const { reader, reasonOfLoad } = await filled(rig);
  await rig.redis.del(await entryNames(rig));
  expect(await reasonOfLoad(reader.get(film))).toBe('miss');
});

test('a refresh is "manual", also after a set has overtaken a load', async ({ rig }) => {
  const { reader, loads, reasonOfLoad } = await filled(rig);
  await reader.refresh(film);
  const overtaken = await loads.next();
  await reader.set(film, undefined, 'set');
  overtaken.resolve('loaded');
  await rig.events.next((event) => event.type === 'load');

  expect(await reasonOfLoad(reader.refresh(film))).toBe('manual');
});
