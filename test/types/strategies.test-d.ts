import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { test } from 'vitest';
import { z } from 'zod';

const product = defineKey('product:{id}', { ttl: '1m', params: z.object({ id: z.number() }) });
const load = () => null;
const cron = '0 * * * *';

test("a schedule's params are the key's", () => {
  defineHandler(product, { load, schedule: { cron, params: [{ id: 1 }] } });
  defineHandler(product, { load, schedule: { cron, params: async () => new Set([{ id: 1 }]) } });
  // @ts-expect-error the id is a number
  defineHandler(product, { load, schedule: { cron, params: [{ id: '1' }] } });
  // @ts-expect-error the id is missing
  defineHandler(product, { load, schedule: { cron, params: async () => [{}] } });
});

test('refreshAhead is a switch or its options', () => {
  defineHandler(product, { load, refreshAhead: true });
  defineHandler(product, { load, refreshAhead: { minReadsPerMinute: 60, lead: '5s', maxKeys: 10 } });
  // @ts-expect-error a duration needs a unit
  defineHandler(product, { load, refreshAhead: { lead: 5 } });
});
