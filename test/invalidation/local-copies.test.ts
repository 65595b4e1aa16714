import { defineKey, type Reader } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { holderReports } from '../../src/admin/fleet/local-copies.js';
import { openOperator } from '../admin/shop.js';
import { entryNames } from '../support/entries.js';
import { eventually } from '../support/eventually.js';
import { test } from '../support/fixture.js';
import { localHits, registryKey, untilLocal } from '../support/holders.js';
import type { Rig } from '../support/rig.js';
import { statistic } from '../support/servers.js';

const options = { ttl: '1h', wait: 0, tags: ({ id }: { id: string }) => [`shop:${id}`] } as const;
const film = defineKey('film:{id}', { ...options, local: true });
/** The same key to a process that knows nothing of copies. */
const plainFilm = defineKey('film:{id}', options);
const [one, two] = [{ id: '1' }, { id: '2' }];

const read = (reader: Reader, params = one) => reader.get(film, params).catch(() => 'miss');

/** A writer, and a holder with copies of two films, whose network the test can break. */
async function fleet(rig: Rig) {
  const proxy = await rig.proxy();
  const [writer, holder] = [rig.reader(), rig.reader({ redis: proxy.url, onEvent: undefined })];
  for (const params of [one, two]) await writer.set(plainFilm, params, 'old');
  for (const params of [one, two]) await untilLocal(holder, () => read(holder, params));
  return { proxy, writer, holder };
}

/** An idle holder stops listening once its lease has ended. */
function untilIdle(rig: Rig): Promise<unknown> {
  return eventually(async () =>
    expect(await rig.redis.pubsub('CHANNELS', `${rig.prefix}:copies`)).toEqual([]),
  );
}

async function writesDelayed(rig: Rig): Promise<number[]> {
  return (await holderReports(openOperator(rig), [])).map((holder) => holder.writesDelayed);
}

test.concurrent.for([
  ['set', (writer: Reader) => writer.set(plainFilm, one, 'new'), ['new', 'old']],
  ['invalidate', (writer: Reader) => writer.invalidate(plainFilm, one), ['miss', 'old']],
  ['invalidateTag', (writer: Reader) => writer.invalidateTag('shop:1'), ['miss', 'old']],
  ['invalidateAll', (writer: Reader) => writer.invalidateAll(plainFilm), ['miss', 'miss']],
] as const)(
  '%s drops the copies concerned and no other, even of evicted entries',
  async ([, write, left], { rig }) => {
    const { writer, holder } = await fleet(rig);
    await rig.redis.del([...(await entryNames(rig)), ...(await rig.keys('*{tags}*'))]);
    await write(writer);
    await eventually(async () => expect(await read(holder, two)).toBe(left[1]));
    expect(await read(holder)).toBe(left[0]);
  },
);

test.concurrent('a write waits out the lease of a holder that is cut off, once', async ({ rig }) => {
  const { proxy, writer, holder } = await fleet(rig);
  proxy.hold();
  await writer.set(plainFilm, one, 'newer');
  await writer.set(plainFilm, one, 'newest');
  const reading = read(holder);
  proxy.restore();

  expect(await reading).toBe('newest');
  await eventually(async () => expect(await writesDelayed(rig)).toEqual([1]));
});

test.concurrent('a write reaches many holders', async ({ rig }) => {
  const writer = rig.reader();
  const holders = Array.from({ length: 12 }, () => rig.reader());
  await writer.set(plainFilm, one, 'old');
  await Promise.all(holders.map((holder) => untilLocal(holder, () => read(holder))));
  await writer.set(plainFilm, one, 'new');
  expect(await Promise.all(holders.map((holder) => read(holder)))).toEqual(holders.map(() => 'new'));
});

test.concurrent('a write to another pattern does not wait for that holder', async ({ rig }) => {
  const { proxy, writer } = await fleet(rig);
  proxy.hold();
  await writer.invalidate(defineKey('other', { ttl: '1h' }));
  expect(await rig.redis.hget(registryKey(rig.prefix), 'sequence')).toBe('0');
  proxy.restore();
});

test.concurrent.for([
  ['is wiped', (rig: Rig) => rig.redis.del(registryKey(rig.prefix))],
  ['comes from another server', (rig: Rig) => rig.redis.hset(registryKey(rig.prefix), 'server', 'other')],
] as const)('a holder that is cut off serves nothing old when the registry %s', async ([, lose], { rig }) => {
  const { proxy, writer, holder } = await fleet(rig);
  proxy.hold();
  await lose(rig);
  await writer.set(plainFilm, one, 'new');
  const reading = read(holder);
  proxy.restore();

  expect(await reading).toBe('new');
  expect(await untilLocal(holder, () => read(holder))).toBe('new');
});

test.concurrent.for([
  ['keeps the copies that no write concerned', 1, 1],
  ['drops every copy after more writes than the log holds', 300, 0],
] as const)('a holder that was idle %s', async ([, writes, kept], { rig }) => {
  const { writer, holder } = await fleet(rig);
  await untilIdle(rig);
  await writer.set(plainFilm, one, 'new');
  for (let n = 1; n < writes; n++) await writer.invalidate(plainFilm, { id: 'other' });
  expect(await untilLocal(holder, () => read(holder))).toBe('new');

  const before = await localHits(holder);
  expect(await read(holder, two)).toBe('old');
  expect((await localHits(holder)) - before).toBe(kept);
});

test.concurrent('what a refresh replaces reaches the copies', async ({ rig }) => {
  const { writer, holder } = await fleet(rig);
  await rig.worker([defineHandler(plainFilm, { load: () => 'loaded' })]);
  await writer.refresh(plainFilm, one);
  await eventually(async () => expect(await untilLocal(holder, () => read(holder))).toBe('loaded'));
});

test.concurrent('a write to an input drops the copies of what was made from it', async ({ rig }) => {
  const page = defineKey('page', { ttl: '1h', wait: '20s', local: true });
  await rig.worker([
    defineHandler(page, { load: async (_, ctx) => `page of ${await ctx.get(plainFilm, one)}` }),
  ]);
  const [writer, holder] = [rig.reader(), rig.reader()];
  await writer.set(plainFilm, one, 'old');
  expect(await untilLocal(holder, () => holder.get(page))).toBe('page of old');

  await rig.redis.del(await entryNames(rig));
  await writer.set(plainFilm, one, 'new');
  expect(await holder.get(page)).toBe('page of new');
});

test.concurrent('a tag that only newer workers give reaches the copies', async ({ rig }) => {
  const { writer, holder } = await fleet(rig);
  const retagged = defineKey('film:{id}', { ...options, tags: () => ['new'] });
  await rig.worker([defineHandler(retagged, { load: () => 'loaded' })]);
  await writer.set(retagged, one, 'tagged');
  await untilIdle(rig);
  expect(await untilLocal(holder, () => read(holder))).toBe('tagged');

  await writer.invalidateTag('new');
  expect(await read(holder)).toBe('miss');
});

test.concurrent('a tag that only the next version gives reaches the copies, and what was made from them', async ({
  rig,
}) => {
  const { writer, holder } = await fleet(rig);
  const page = defineKey('page:{id}', { ttl: '1h', wait: '20s' });
  const next = defineKey('film:{id}', { ...options, version: 2, tags: () => ['new'] });
  await rig.worker([
    defineHandler(plainFilm, { load: () => 'loaded' }),
    defineHandler(page, { load: (params, ctx) => ctx.get(plainFilm, params) }),
  ]);
  expect(await writer.get(page, one)).toBe('old');
  await rig.worker([defineHandler(next, { load: () => 'loaded' })]);
  expect(await writer.get(next, one, { wait: '20s' })).toBe('loaded');
  expect(await writer.get(page, one)).toBe('old');
  await untilIdle(rig);
  expect(await untilLocal(holder, () => read(holder))).toBe('old');

  await writer.invalidateTag('new');

  expect(await read(holder)).toBe('miss');
  expect(await writer.getEntry(page, one, { wait: 0 })).toMatchObject({ status: 'miss' });
});

test('without holders, a burst of writes asks for them a few times and publishes nothing', async ({
  soloRig,
}) => {
  const writer = soloRig.reader();
  await Promise.all(Array.from({ length: 500 }, (_, id) => writer.invalidate(plainFilm, { id: `${id}` })));
  expect(await statistic(soloRig.redis, 'cmdstat_hgetall')).toBeLessThan(50);
  expect(await statistic(soloRig.redis, 'cmdstat_publish')).toBe(0);
});

test.concurrent('a tag drops the copy of a composed value only if an input has it', async ({ rig }) => {
  const page = defineKey('page:{id}', { ttl: '1h', wait: '20s', local: true });
  await rig.worker([defineHandler(page, { load: (params, ctx) => ctx.get(plainFilm, params) })]);
  const [writer, holder] = [rig.reader(), rig.reader()];
  await writer.set(plainFilm, one, 'old');
  const readPage = () => holder.getEntry(page, one, { wait: 0 });
  await untilLocal(holder, readPage);
  const hitsBefore = await localHits(holder);

  await writer.invalidateTag('shop:2');
  await readPage();
  expect(await localHits(holder)).toBe(hitsBefore + 1);

  await writer.invalidateTag('shop:1');
  expect(await readPage()).toMatchObject({ status: 'miss' });
});
