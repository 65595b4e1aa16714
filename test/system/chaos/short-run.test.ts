import { randomInt } from 'node:crypto';
import { expect, test } from 'vitest';
import { passed } from '../history/run.js';
import { describeChaos } from './report.js';
import { runChaos } from './run.js';

test('the guarantees hold through a killed worker, a wiped Redis, cut connections and a cut-off holder', {
  timeout: 90_000,
}, async () => {
  const faults = ['worker-killed', 'redis-flushed', 'connections-killed', 'holder-cut-off'] as const;
  const result = await runChaos({ topology: 'standalone', seed: randomInt(2 ** 31), faults });

  expect(passed(result), describeChaos(result)).toBe(true);
  expect(result.incidents.filter(({ recovered }) => recovered)).toHaveLength(faults.length);
});
