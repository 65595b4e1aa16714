import { hostname } from 'node:os';
import { defineKey } from 'forewarm';
import { expect } from 'vitest';
import { holderReports, judgeHolder, judgeLocalUse } from '../../src/admin/fleet/local-copies.js';
import { patternReports } from '../../src/admin/fleet/patterns.js';
import { definitionOf } from '../../src/keys/key.js';
import { Counters } from '../../src/observability/counters.js';
import { test } from '../support/fixture.js';
import { untilLocal } from '../support/holders.js';
import { openOperator } from './shop.js';

test('a holder is listed with its patterns until it closes, and the fleet counts its local hits', async ({
  rig,
}) => {
  const film = defineKey('film', { ttl: '1h', local: true });
  const [reader, operator] = [rig.reader(), openOperator(rig)];
  const holders = () => holderReports(operator, [film, { pattern: 'other' }]);
  await reader.set(film, {}, 1);
  await untilLocal(reader, () => reader.get(film));
  expect(await holders()).toEqual([
    { host: hostname(), pid: process.pid, active: true, patterns: ['film'], writesDelayed: 0 },
  ]);

  await reader.close();
  expect(await holders()).toEqual([]);
  expect(await patternReports(operator)).toMatchObject([{ totals: { localHits: 1 } }]);
});

test.for([
  ['a busy pattern', false, { reads: 100_000, loads: 100 }, ['no-local']],
  ['one that has it', true, { reads: 100_000, loads: 100 }, []],
  ['one whose readers have it', false, { reads: 100_000, loads: 100, localHits: 1 }, []],
  ['a quiet one', false, { reads: 1000, loads: 1 }, []],
  ['a long tail', false, { reads: 100_000, loads: 20_000 }, []],
] as const)('advice to set local for %s', ([, local, counts, checks]) => {
  const { policy } = definitionOf(defineKey('film', { ttl: '1h', local }));
  const verdicts = [...judgeLocalUse({ policy, totals: { ...new Counters().totals(), ...counts } })];
  expect(verdicts.map(({ check }) => check)).toEqual(checks);
});

test.for([
  [true, 50, 1],
  [true, 1, 0],
  [false, 50, 0],
] as const)('advice about a holder: active %s, delays %i', ([active, writesDelayed, count]) => {
  expect([...judgeHolder({ host: 'a', pid: 1, patterns: [], active, writesDelayed })]).toHaveLength(count);
});
