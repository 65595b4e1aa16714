import { defineKey } from 'forewarm';
import { expect } from 'vitest';
import { ageEntry, MINUTE } from '../support/entries.js';
import { test } from '../support/fixture.js';
import { heldHandler } from '../support/held-handler.js';
import { tagIndex } from '../support/tag-index.js';

const film = defineKey('film', { ttl: '1m', stale: '10m', tags: () => ['films'] });

test('previous() gives a stale value, and nothing once that is invalidated', async ({ rig }) => {
  const { handler, loads } = heldHandler(film);
  await rig.worker([handler]);
  const reader = rig.reader();
  await reader.set(film, undefined, { at: new Date(5) });
  await ageEntry(rig, 2 * MINUTE);
  await reader.get(film);
  const { ctx, resolve } = await loads.next();

  expect(await ctx.previous()).toEqual({ at: new Date(5) });
  await reader.invalidate(film);
  expect(await ctx.previous()).toBeUndefined();
  resolve('new');
});

test('previous() withholds a value whose tags were in a lost index', async ({ rig }) => {
  const reader = rig.reader();
  await reader.set(film, undefined, 'old');
  await rig.redis.del(Object.values(tagIndex(rig)));
  await reader.refresh(film);
  const { handler, loads } = heldHandler(film);
  await rig.worker([handler]);
  const { ctx, resolve } = await loads.next();

  expect(await ctx.previous()).toBeUndefined();
  resolve('new');
});
