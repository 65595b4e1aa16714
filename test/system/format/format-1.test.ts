// What format 1 put in Redis, byte for byte. Every later release must open it: add to this file, never edit it.
import { Queue } from 'bullmq';
import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { z } from 'zod';
import { test } from '../../support/fixture.js';
import type { Rig } from '../../support/rig.js';

const params = z.object({ id: z.number(), page: z.number().optional() });
const product = defineKey('product:{id}', { ttl: '1h', absentTtl: '1h', params, tags: () => ['shop:7'] });
const ORIGIN = '{product-id.QP7Ehp}';

/** Stores an entry as if it had just been written, and gives its name. */
async function store(rig: Rig, key: string, hex: string) {
  const entry = Buffer.from(hex, 'hex');
  entry.writeUIntBE(Number((await rig.redis.time())[0]) * 1000, 2, 6);
  const name = `${rig.prefix}:{${key}}QP7Ehp:1`;
  await rig.redis.set(name, entry, 'PX', 3_600_000);
  return name;
}

function openQueue(rig: Rig, name: string) {
  const queue = new Queue(name, { connection: rig.redis, prefix: `${rig.prefix}:q` });
  rig.onClose(() => queue.close());
  return queue;
}

const loading = defineHandler(product, { load: ({ id }) => `product ${id}` });
const loaded = (rig: Rig, key: string) =>
  rig.events.next((event) => event.type === 'load' && event.key === key);

test.for([
  {
    key: 'product:1',
    params: { id: 1 },
    hex: 'f10001a2d58f7860000036ee800000000000000c9da99ef9ab7e9fe9be6fef8040a2c3a9d6ff3b9aca0093cb3ff8000000000000d30000000000000002d400008101d4730091a161c4026869',
    value: {
      name: 'é',
      at: new Date(1e12),
      n: [1.5, 2n, undefined],
      m: new Map([[1, new Set(['a'])]]),
      b: Buffer.from('hi'),
    },
  },
  {
    key: 'product:2',
    params: { id: 2 },
    hex: 'f10001a2d58f7861000036ee800000000000ffffff0f6f22047a65726f4e000000000000008022036269675a20000000000000000040000000000000007b02',
    value: { zero: -0, big: 2n ** 70n },
  },
  { key: 'product:3', params: { id: 3 }, hex: 'f10101a2d58f7862000036ee800000000000', value: undefined },
  {
    key: 'product:4#DMSJMuLmT_eikoXjdQJmFF',
    params: { id: 4, page: 2 },
    hex: 'f10001a2d58f7862000036ee8000000000000000a178',
    value: 'x',
  },
  {
    key: 'product:6',
    params: { id: 6 },
    hex: 'f10001a2d58f7862000036ee800000000000000f699d34d9d674d396be674d1ef7efbe404101',
    value: { 'a-Z': {}, é: 1 },
  },
])('the entry $key is a hit', async ({ key, params, hex, value }, { rig }) => {
  await store(rig, key, hex);

  expect(await rig.reader().get(product, params, { wait: 0 })).toStrictEqual(value);
});

test('a tagged entry is a hit, and its tag finds it', async ({ rig }) => {
  const name = await store(
    rig,
    'product:5',
    'f10401a2d58f7864000036ee8000000000009f1f05340000a6746167676564',
  );
  const index = `${rig.prefix}:t:{tags}`;
  await rig.redis.hset(`${index}:meta`, { format: 1, epoch: 2669610292 });
  await rig.redis.zadd(`${index}:members`, 0, `6:shop:7${name}`);
  await rig.redis.zadd(`${index}:expiry`, (Date.now() + 3_600_000) * 1000, `6:shop:7${name}`);
  const reader = rig.reader();

  await reader.invalidateTag('shop:8');
  expect(await reader.get(product, { id: 5 }, { wait: 0 })).toBe('tagged');
  await reader.invalidateTag('shop:7');
  expect(await reader.getEntry(product, { id: 5 }, { wait: 0 })).toMatchObject({ status: 'miss' });
});

const ask = { key: 'product:42', reason: 'miss', params: 'AAOJ375AKg==', seen: 0 };

test('a queued job loads its key', async ({ rig }) => {
  const at = 1798879279208;
  const data = { v: 1, pattern: 'product:{id}', version: 1, at, asks: [{ ...ask, at }] };
  await openQueue(rig, ORIGIN).add('product:42', data, { priority: 2 });

  await rig.worker([loading]);

  await loaded(rig, 'product:42');
  expect(await rig.reader().get(product, { id: 42 }, { wait: 0 })).toBe('product 42');
});

test('a pending key is loaded', async ({ rig }) => {
  const member = 'QP7Ehp.1 product:42';
  await rig.redis.zadd(`${rig.prefix}:o:${ORIGIN}:pending:QP7Ehp.1`, 21798879279208, member);
  await rig.redis.hset(
    `${rig.prefix}:o:${ORIGIN}:asks`,
    member,
    JSON.stringify({ ...ask, at: 1798879279208 }),
  );

  await rig.worker([loading]);

  expect(await loaded(rig, 'product:42')).toMatchObject({ outcome: 'stored' });
});

test("a schedule's tick that is due runs", async ({ rig }) => {
  const template = { name: 'product:{id}', data: { v: 1, pattern: 'product:{id}', version: 1 } };
  const repeat = { pattern: '0 0 1 1 *', tz: 'UTC', immediately: true };
  await openQueue(rig, '{forewarm.schedules}').upsertJobScheduler('QP7Ehp.1', repeat, template);

  await rig.worker([
    defineHandler(product, { load: () => 'x', schedule: { cron: '0 0 1 1 *', params: [{ id: 9 }] } }),
  ]);

  expect(await loaded(rig, 'product:9')).toMatchObject({ reason: 'schedule' });
});
