import { defineKey } from 'forewarm';
import { expect } from 'vitest';
import { writeFenceKey } from '../../src/redis/names.js';
import { entryNames } from '../support/entries.js';
import { test } from '../support/fixture.js';
import { tagIndex } from '../support/tag-index.js';

test('however late a set lands, its entry cannot outlive its place in the tag index', async ({ rig }) => {
  const film = defineKey('film', { ttl: '1m', jitter: 0, tags: () => ['films'] });
  await rig.reader().set(film, undefined, 'value');

  const [name = ''] = await entryNames(rig);
  const lastChanceToLand = Number(await rig.redis.call('PEXPIRETIME', writeFenceKey(name)));
  const forgottenAt = Number(await rig.redis.zscore(tagIndex(rig).expiry, `5:films${name}`)) / 1000;

  expect(lastChanceToLand).toBeGreaterThan(0);
  expect(forgottenAt).toBeGreaterThanOrEqual(lastChanceToLand + 60_000);
});
