import { setTimeout as sleep } from 'node:timers/promises';
import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { test } from '../support/fixture.js';
import { onlyQueue, untilUnfinished } from '../support/queues.js';

/** Long enough for the worker to have looked at its queues and found them empty. */
const LULL_MS = 2500;

const greeting = defineKey('greeting', { ttl: '10m' });
const handler = defineHandler(greeting, { load: () => 'hello' });

test.concurrent('an idle worker neither fetches jobs nor rewrites its origins', async ({ soloRig: rig }) => {
  await rig.worker([handler]);
  await sleep(LULL_MS);
  await rig.redis.config('RESETSTAT');
  await sleep(2000);

  const commands = await rig.redis.info('commandstats');
  expect(commands).toContain('cmdstat_bzpopmin');
  expect(commands).not.toMatch(/cmdstat_(rpoplpush|zpopmin|smembers|hset|hdel):/);
});

test.concurrent('an idle worker runs a job whose wake-up was lost', async ({ rig }) => {
  const queue = onlyQueue(await rig.worker([handler]));
  await sleep(LULL_MS);
  await queue.pause();
  const read = rig.reader().get(greeting);
  await untilUnfinished(queue, 1);
  // Not `resume`, which wakes the worker.
  await rig.redis.hdel(queue.toKey('meta'), 'paused');

  expect(await read).toBe('hello');
});
