// A job of format 2. Every later release must run it: add to this file, never edit it.
import { Queue } from 'bullmq';
import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { z } from 'zod';
import { eventually } from '../../support/eventually.js';
import { test } from '../../support/fixture.js';

const product = defineKey('product:{id}', { ttl: '1h', params: z.object({ id: z.number() }) });

test('a queued job loads each of its keys', async ({ rig }) => {
  const queue = new Queue('{product-id.QP7Ehp}', { connection: rig.redis, prefix: `${rig.prefix}:q` });
  rig.onClose(() => queue.close());
  const asks = [
    { key: 'product:42', reason: 'early', params: 'AAOJ375AKg==', seen: 1798877400000 },
    {
      key: 'product:43',
      reason: 'warm',
      params: 'AAOJ375AKw==',
      seen: 0,
      replyTo: { reader: 'a1', number: 1 },
    },
  ];
  await queue.add(
    'product:{id}',
    { v: 2, pattern: 'product:{id}', version: 1, at: 1798877995000, asks },
    { priority: 2 },
  );

  await rig.worker([defineHandler(product, { load: ({ id }) => `product ${id}` })]);

  await eventually(async () => expect(await queue.getCompletedCount()).toBe(1));
  const values = await rig.reader().getMany(product, [{ id: 42 }, { id: 43 }], { wait: 0 });
  expect(values).toEqual(['product 42', 'product 43']);
});
