import { defineKey } from 'forewarm';
import { expect } from 'vitest';
import { entryNames } from '../support/entries.js';
import { test } from '../support/fixture.js';
import { heldHandler } from '../support/held-handler.js';

const film = defineKey('film:{id}', { ttl: '10m', wait: '20s' });
const one = { id: '1' };

test('closing during a reload removes the entries that still await theirs', async ({ rig }) => {
  const { handler, loads } = heldHandler(film);
  await rig.worker([handler]);
  const reader = rig.reader();
  await reader.set(film, one, 'old');
  const reloading = reader.invalidate(film, one, { reload: true });
  await loads.next();

  const [counts] = await Promise.all([reloading, reader.close()]);

  expect(counts).toEqual({ removed: 1, reloaded: 0 });
  expect(await entryNames(rig)).toEqual([]);
});
