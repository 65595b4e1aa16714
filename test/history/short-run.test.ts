import { randomInt } from 'node:crypto';
import { expect } from 'vitest';
import { test } from '../support/fixture.js';
import { evictLeases } from './evictions.js';
import { describeRun } from './report.js';
import { runHistory } from './run.js';

const EXERCISED = [
  'get',
  'getEntry',
  'getEntry, wait 0',
  'getMany',
  'set',
  'refresh',
  'invalidate',
  'invalidateTag',
  'load',
  'failed load',
  'lease loss',
  'value answer',
  'absent answer',
];

test('a random history across processes keeps guarantees 1, 3, 4 and 6', { timeout: 90_000 }, async ({
  rig,
}) => {
  const result = await runHistory({
    connection: rig.connection,
    seed: randomInt(2 ** 31),
    durationMs: 8000,
    faults: evictLeases(rig.connection.redis),
  });

  expect(result.violations.length, describeRun(result)).toBe(0);
  expect(Object.keys(result.counts), describeRun(result)).toEqual(expect.arrayContaining(EXERCISED));
});
