import { defineKey } from 'forewarm';
import { expect } from 'vitest';
import { z } from 'zod';
import { test } from '../../support/fixture.js';

test('params that a class holds in getters never get the local copy of another key', async ({ rig }) => {
  class SecondPage {
    id = 1;
    get page() {
      return 2;
    }
  }
  const params = z.object({ id: z.number(), page: z.number().optional() });
  const reviews = defineKey('reviews:{id}', { ttl: '10m', local: '1m', params });
  const reader = rig.reader({ onEvent: undefined });
  await reader.set(reviews, { id: 1 }, 'first');
  await reader.set(reviews, { id: 1, page: 2 }, 'second');

  expect(await reader.get(reviews, { id: 1 })).toBe('first');
  expect(await reader.get(reviews, new SecondPage())).toBe('second');
});
