import { defineKey, type Reader } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { describe, expect } from 'vitest';
import { ageEntry, entryNames, fill, MINUTE } from '../support/entries.js';
import { eventually } from '../support/eventually.js';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import { heldHandler } from '../support/held-handler.js';
import { onlyQueue, untilUnfinished } from '../support/queues.js';
import { statistic } from '../support/servers.js';

const film = defineKey('film:{id}', {
  ttl: '1m',
  staleIfError: '10m',
  wait: '20s',
  tags: ({ id }) => [`film:${id}`, 'films'],
});
const one = { id: '1' };

describe.for([
  ['the key', (reader: Reader) => reader.invalidate(film, one)],
  ['one of its tags', (reader: Reader) => reader.invalidateTag('films')],
  ['its pattern', (reader: Reader) => reader.invalidateAll(film)],
] as const)('when %s is invalidated', ([, invalidate]) => {
  test.for(['a cached', 'a new'])(
    'during the load of %s key, no later read sees that result',
    async (kind, { rig }) => {
      const { handler, loads } = heldHandler(film);
      await rig.worker([handler]);
      const [writer, reader] = [rig.reader(), rig.reader()];
      if (kind === 'a cached') await writer.set(film, one, 'cached');
      await writer.refresh(film, one);
      const overtaken = await loads.next();

      await invalidate(writer);
      const during = reader.get(film, one);
      await eventually(async () => {
        const [state = ''] = await rig.keys('*:s');
        expect(await rig.redis.hexists(state, 'late')).toBe(1);
      });
      overtaken.resolve('old');
      expect(await rig.events.next((event) => event.type === 'load')).toMatchObject({ outcome: 'discarded' });
      const after = writer.get(film, one);
      (await loads.next()).resolve('new');

      expect([await during, await after]).toEqual(['new', 'new']);
    },
  );

  test('and the origin then fails, staleIfError gives an error', async ({ rig }) => {
    await fill(rig, film, 'old', one);
    await ageEntry(rig, 2 * MINUTE);
    await rig.worker([defineHandler(film, { load: () => Promise.reject(new Error('origin down')) })]);
    const reader = rig.reader();
    expect(await reader.get(film, one)).toBe('old');

    await invalidate(reader);

    expect(await failureOf(reader.get(film, one))).toMatchObject(coded('LOAD_FAILED', 'origin down'));
  });
});

test('50 invalidations during one load, with readers, cause one more load', async ({ rig }) => {
  const { handler, loads } = heldHandler(film);
  const worker = await rig.worker([handler]);
  const reader = rig.reader();
  const reads = [reader.get(film, one)];
  const first = await loads.next();
  for (let count = 0; count < 50; count++) {
    await reader.invalidate(film, one);
    reads.push(reader.get(film, one));
  }

  first.resolve('old');
  (await loads.next()).resolve('new');

  expect((await Promise.all(reads)).slice(1)).toEqual(Array(50).fill('new'));
  await untilUnfinished(onlyQueue(worker), 0);
  expect(loads.all).toHaveLength(2);
});

test('invalidateAll removes the keys of its own pattern only', async ({ rig }) => {
  const user = defineKey('user:{id}', { ttl: '10m' });
  const posts = defineKey('user:{id}:posts', { ttl: '10m' });
  const users = defineKey('users', { ttl: '10m' });
  const reader = rig.reader();
  const ids = ['1', '1:posts', '*', '}'].map((id) => ({ id }));
  await Promise.all(ids.map((params) => reader.set(user, params, 'user')));
  await Promise.all([reader.set(posts, one, 'posts'), reader.set(users, undefined, 'users')]);

  await reader.invalidateAll(user);

  expect(await entryNames(rig)).toHaveLength(2);
  expect([await reader.get(posts, one), await reader.get(users)]).toEqual(['posts', 'users']);
});

test("a slow reply that arrives after the process's own invalidate is not kept", async ({ soloRig: rig }) => {
  const ranking = defineKey('ranking', { ttl: '10m', local: '1m' });
  const proxy = await rig.proxy();
  const [slow, writer] = [rig.reader({ redis: proxy.url, redisTimeout: '20s' }), rig.reader()];
  await slow.getEntry(film, one, { wait: 0 });
  await writer.set(ranking, undefined, 'old');
  const readsBefore = await statistic(rig.redis, 'cmdstat_mget');

  const release = proxy.hold();
  const read = slow.get(ranking);
  await eventually(async () => expect(await statistic(rig.redis, 'cmdstat_mget')).toBe(readsBefore + 1));
  await writer.invalidate(ranking);
  release();

  expect(await read).toBe('old');
  expect(await slow.getEntry(ranking, undefined, { wait: 0 })).toMatchObject({ status: 'miss' });
});
