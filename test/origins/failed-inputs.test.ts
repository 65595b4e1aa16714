import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import { ids } from '../support/ids.js';

const product = defineKey('product:{id}', { ttl: '10m', wait: '20s' });
const page = defineKey('page:{id}', { ttl: '10m', wait: '20s' });

test('pages that fail for want of an input leave their breaker closed, whatever they throw', async ({
  rig,
}) => {
  let down = false;
  await rig.worker([
    defineHandler(product, { load: ({ id }) => (down ? Promise.reject(new Error('down')) : id) }),
    defineHandler(page, {
      load: (params, ctx) =>
        params.id === 'about'
          ? 'about'
          : ctx.get(product, params).catch(() => Promise.reject(new Error('no page'))),
    }),
  ]);
  const reader = rig.reader();
  await reader.getMany(page, ids(2));
  down = true;
  await reader.invalidateAll(product);

  for (const params of ids(8)) await failureOf(reader.get(page, params));

  expect(await reader.get(page, { id: 'about' })).toBe('about');
});
