import { randomInt } from 'node:crypto';
import { expect, test } from 'vitest';
import { withDeployment } from './deployment.js';
import { evictLeases } from './evictions.js';
import { describeRun } from './report.js';
import { passed, runHistory } from './run.js';

const EXERCISED = [
  'get',
  'getEntry',
  'getEntry, wait 0',
  'getMany',
  'local hit',
  'set',
  'refresh',
  'invalidate',
  'invalidateTag',
  'invalidate, reload',
  'load',
  'load with inputs',
  'failed load',
  'lease loss',
  'value answer',
  'absent answer',
];

test('a random history across processes keeps guarantees 1, 3, 4 and 6', { timeout: 90_000 }, async () => {
  const result = await withDeployment('standalone', (deployment) =>
    runHistory({
      connection: deployment.connection,
      seed: randomInt(2 ** 31),
      durationMs: 6000,
      awaited: EXERCISED,
      faults: evictLeases(deployment),
    }),
  );

  expect(passed(result), describeRun(result)).toBe(true);
  expect(Object.keys(result.counts), describeRun(result)).toEqual(expect.arrayContaining(EXERCISED));
});
