import { defineKey } from 'forewarm';
import { expect } from 'vitest';
import { z } from 'zod';
import { onlyChecksFields } from '../../../src/reader/local/plain-schema.js';
import { failureOf } from '../../support/failure.js';
import { test } from '../../support/fixture.js';
import { untilLocal } from '../../support/holders.js';
import type { Rig } from '../../support/rig.js';

interface Request {
  tenant: string;
}

/** A reader that has a copy for the tenant north, by `input`, while the current request is south's. */
async function afterNorth(rig: Rig, schemaOf: (request: Request) => z.ZodType, input: unknown) {
  const request = { tenant: 'north' };
  const params = schemaOf(request) as z.ZodType<Request, unknown>;
  const doc = defineKey('doc:{tenant}', { ttl: '10m', local: true, params });
  const reader = rig.reader({ onEvent: undefined });
  for (const tenant of ['south', 'north']) {
    request.tenant = tenant;
    await reader.set(doc, input, tenant).catch(() => {});
  }
  const read = () => reader.get(doc, input);
  expect(await untilLocal(reader, read)).toBe('north');
  request.tenant = 'south';
  return read;
}

const field = (tenant: z.ZodType) => z.object({ tenant });

test.concurrent.for<[string, (request: Request) => z.ZodType, unknown]>([
  ['a default', (request) => field(z.string().default(() => request.tenant)), { tenant: undefined }],
  ['a default for no params', (request) => field(z.string().default(() => request.tenant)), undefined],
  ['a catch', (request) => field(z.string().catch(() => request.tenant)), { tenant: 0 }],
  ['a transform', (request) => field(z.string().transform(() => request.tenant)), { tenant: 'north' }],
  ['an overwrite', (request) => field(z.string().overwrite(() => request.tenant)), { tenant: 'north' }],
  [
    'a transform of the whole',
    (request) => field(z.string()).transform(() => ({ ...request })),
    { tenant: 'north' },
  ],
])('%s that reads the request never gives the copy of another key', async ([, schemaOf, input], { rig }) => {
  const read = await afterNorth(rig, schemaOf, input);
  expect(await read()).toBe('south');
});

test.concurrent.for<[string, (request: Request) => z.ZodType]>([
  ['a field', (request) => field(z.string().refine((tenant) => tenant === request.tenant))],
  ['the whole', (request) => field(z.string()).refine(({ tenant }) => tenant === request.tenant)],
  ['a format', (request) => field(z.stringFormat('own', (tenant) => tenant === request.tenant))],
])('a refinement of %s runs on every local hit', async ([, schemaOf], { rig }) => {
  const read = await afterNorth(rig, schemaOf, { tenant: 'north' });
  expect((await failureOf(read())).code).toBe('INVALID_PARAMS');
});

test('schemas of plain fields need not run again', () => {
  const fields = [
    z.string().min(1),
    z.uuid(),
    z.int().positive(),
    z.coerce.number(),
    z.enum(['a']),
    z.boolean(),
  ];
  expect(fields.map((each) => onlyChecksFields(field(each)))).not.toContain(false);
});

test.concurrent('only params that are just the fields find a copy by them, in any order', async ({ rig }) => {
  class SecondPage {
    shop = 1;
    id = 2;
    get page() {
      return 2;
    }
  }
  const params = z.object({ id: z.number(), shop: z.number(), page: z.number().optional() });
  const reviews = defineKey('reviews:{shop}:{id}', { ttl: '10m', local: true, params });
  const reader = rig.reader({ onEvent: undefined });
  await reader.set(reviews, { shop: 1, id: 2 }, 'first');
  await reader.set(reviews, { shop: 1, id: 2, page: 2 }, 'second');
  await reader.set(reviews, { shop: 2, id: 1 }, 'swapped');
  await untilLocal(reader, () => reader.get(reviews, { shop: 1, id: 2 }));

  expect(await reader.get(reviews, new SecondPage())).toBe('second');
  expect(await reader.get(reviews, { id: 1, shop: 2 })).toBe('swapped');
  expect(await reader.get(reviews, { id: 2, shop: 1 })).toBe('first');
});
