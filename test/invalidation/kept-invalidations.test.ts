import { defineKey, type Reader } from 'forewarm';
import { expect } from 'vitest';
import { entryNames } from '../support/entries.js';
import { eventually } from '../support/eventually.js';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import { heldHandler } from '../support/held-handler.js';
import type { Rig } from '../support/rig.js';

const film = defineKey('film:{id}', { ttl: '10m', tags: ({ id }) => [`film:${id}`] });
const [one, two] = [{ id: '1' }, { id: '2' }];

async function cutOff(rig: Rig, role: 'redis' | 'queueRedis') {
  const proxy = await rig.proxy();
  const reader = rig.reader({ [role]: proxy.url });
  await reader.set(film, one, 'old');
  proxy.cut();
  return { proxy, reader };
}

/** The first answer that the reader gives once it has a connection again. */
function firstAnswer(reader: Reader) {
  return eventually(() => reader.getEntry(film, one, { wait: 0 }));
}

test.for([
  ['invalidate', (reader: Reader) => reader.invalidate(film, one)],
  ['invalidateMany', (reader: Reader) => reader.invalidateMany(film, [two, one])],
  ['invalidateTag', (reader: Reader) => reader.invalidateTag('film:1')],
  ['invalidateAll', (reader: Reader) => reader.invalidateAll(film)],
  ['set', (reader: Reader) => reader.set(film, one, 'new')],
] as const)(
  '%s that an outage rejected is applied before the key is served again',
  async ([, write], { rig }) => {
    const { proxy, reader } = await cutOff(rig, 'redis');
    expect(await failureOf(write(reader))).toMatchObject(coded('REDIS_UNAVAILABLE'));

    proxy.restore();

    expect(await firstAnswer(reader)).toMatchObject({ status: 'miss' });
  },
);

test('it is applied though nobody reads, and does not remove a later set', async ({ rig }) => {
  const { proxy, reader } = await cutOff(rig, 'redis');
  await failureOf(reader.invalidateMany(film, [one, two]));

  proxy.restore();
  await eventually(() => reader.set(film, two, 'new'));

  await eventually(async () => expect(await entryNames(rig)).toEqual([expect.stringContaining('film:2')]));
  expect(await reader.get(film, two)).toBe('new');
});

test('while a tag cannot be invalidated, only the values that have it are withheld', async ({ rig }) => {
  const { reader } = await cutOff(rig, 'queueRedis');
  await rig.reader({ queueRedis: rig.connection.redis }).set(film, two, 'other');
  await failureOf(reader.invalidateTag('film:1'));

  expect(await reader.getEntries(film, [one, two])).toMatchObject([
    { status: 'error', error: coded('REDIS_UNAVAILABLE') },
    { status: 'fresh', value: 'other' },
  ]);
});

test('a read does not get the result of a load that a kept invalidation would have stopped', async ({
  rig,
}) => {
  const { handler, loads } = heldHandler(film);
  await rig.worker([handler]);
  const { reader } = await cutOff(rig, 'queueRedis');
  await rig.reader({ queueRedis: rig.connection.redis }).refresh(film, two);
  const load = await loads.next();
  await failureOf(reader.invalidateTag('film:2'));

  const reading = reader.getEntries(film, [two]);
  const [state] = await rig.keys('*film:2*:s');
  await eventually(async () => expect(await rig.redis.hexists(state, 'late')).toBe(1));
  load.resolve('old');

  expect(await reading).toMatchObject([{ status: 'error', error: coded('REDIS_UNAVAILABLE') }]);
});
