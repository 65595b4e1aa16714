import { deepStrictEqual } from 'node:assert';
import { z } from 'zod';
import { defineKey, type Reader } from '../../dist/index.js';
import { range } from '../harness/plans.js';
import type { Sheet } from './sheet.js';

const CALLS = 30;

const stored = defineKey('value:{id}', { ttl: '1h' });
const search = defineKey('search', { ttl: '1h', params: z.object({ filters: z.array(z.string()) }) });

/** Each makes the value of one id. No two ids' dictionaries share a field name. */
const VALUES: Record<string, (scale: number, id: number) => unknown> = {
  '150 rows': (scale, id) => range(150 * scale).map((row) => ({ id, row, name: `Poster no. ${row}` })),
  '150 Dates': (scale, id) => range(150 * scale).map((day) => new Date(id + day * 86_400_000)),
  '10 KB of text': (scale, id) => `${id}`.padEnd(10_000 * scale, 'matte paper '),
  'dictionary of 100 fields': (scale, id) => dictionary(100 * scale, id),
  '50 small dictionaries': (scale, id) => range(50 * scale).map((row) => dictionary(3, `${id}-${row}`)),
};

function dictionary(fields: number, owner: string | number): Record<string, number> {
  return Object.fromEntries(range(fields).map((field) => [`sku-${owner}-${field}`, field]));
}

/** Writes and hits, by the size of the value and of the params. */
export async function timeValues(sheet: Sheet, cache: Reader, scale: number): Promise<void> {
  for (const [name, make] of Object.entries(VALUES)) {
    const values = range(3 * CALLS).map((id) => make(scale, id));
    let written = 0;
    let read = 0;
    await sheet.time(`set, ${name}`, {
      calls: CALLS,
      call: () => cache.set(stored, { id: `${written}` }, values[written++]),
      // The reads below check what was written.
      check: () => {},
    });
    await sheet.time(`get, ${name}`, {
      calls: CALLS,
      call: () => cache.get(stored, { id: `${read++}` }),
      check: (value) => deepStrictEqual(value, values[read - 1]),
    });
  }

  const params = { filters: range(20 * scale).map((filter) => `colour-${filter}`) };
  await cache.set(search, params, scale);
  await sheet.time('get, 20 hashed params', {
    calls: 200,
    call: () => cache.get(search, params),
    check: (value) => deepStrictEqual(value, scale),
  });
}
