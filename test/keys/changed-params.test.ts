import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { z } from 'zod';
import { test } from '../support/fixture.js';

const params = z.object({ day: z.date(), filter: z.unknown() });
const report = defineKey('report:{day}', { ttl: '1h', wait: '20s', params });
const make = () => ({ day: new Date(1), filter: { shops: [7] } });
const handler = defineHandler(report, { load: (given) => given });

test.for([
  ['get', (reader, given) => reader.get(report, given)],
  ['getMany', (reader, given) => reader.getMany(report, [given])],
  ['warm', (reader, given) => reader.warm(report, [given])],
  ['set', (reader, given) => reader.set(report, given, given)],
] as const)('%s acts on its arguments as they were at the call', async ([, call], { rig }) => {
  await rig.worker([handler]);
  const reader = rig.reader();
  const given = make();

  const done = call(reader, given);
  given.day.setTime(2);
  given.filter.shops.push(8);
  await done;

  expect(await reader.getEntry(report, make())).toMatchObject({ value: make(), waited: false });
});

test('a handler that changes its params does not change the tags of its value', async ({ rig }) => {
  const tagged = defineKey('report:{day}', {
    ttl: '1h',
    wait: '20s',
    params,
    tags: ({ day }) => [`day:${+day}`],
  });
  let loads = 0;
  const load = ({ day }) => {
    day.setTime(2);
    return ++loads;
  };
  await rig.worker([defineHandler(tagged, { load })]);
  const reader = rig.reader();

  await reader.get(tagged, make());
  await reader.invalidateTag('day:1');

  expect(await reader.get(tagged, make())).toBe(2);
});
