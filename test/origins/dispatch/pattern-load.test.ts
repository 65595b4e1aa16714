import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect, test } from 'vitest';
import { PatternLoad } from '../../../src/origins/dispatch/pattern-load.js';
import type { Loader } from '../../../src/origins/handler.js';
import type { LoadRequest, Urgency } from '../../../src/origins/load-request.js';

const handler = defineHandler(defineKey('item:{id}', { ttl: '1m' }), { batchSize: 10, loadMany: () => {} });
const GATHER_UNTIL = 100;

test.for([
  ['a part of a batch waits', 99, [0, 7, 0], [0, 0, 0]],
  ['until the moment has passed', 100, [0, 7, 0], [0, 7, 0]],
  ['full batches go', 99, [0, 23, 0], [0, 20, 0]],
  ['warming waits before refreshes do', 99, [0, 8, 5], [0, 8, 2]],
  ['a miss takes the others along', 99, [1, 7, 0], [1, 7, 0]],
] as const)('while a batch gathers, %s', ([, now, waiting, ready]) => {
  const urgencies: Urgency[] = ['miss', 'refresh', 'warm'];
  const pattern = new PatternLoad(handler as Loader);
  pattern.gatherUntil = GATHER_UNTIL;
  urgencies.forEach((urgency, at) => {
    for (let id = 0; id < waiting[at]; id++)
      pattern.queues[urgency].add({ name: `${id}`, urgency } as LoadRequest);
  });

  expect(urgencies.map((urgency) => pattern.ready(now)[urgency])).toEqual(ready);
});
