import { setTimeout as sleep } from 'node:timers/promises';
import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { test } from '../support/fixture.js';
import { onlyQueue, untilUnfinished } from '../support/queues.js';
import { statistic } from '../support/servers.js';

/** Long enough for the worker to have looked at its queues and found them empty. */
const LULL_MS = 2500;

const greeting = defineKey('greeting', { ttl: '10m', wait: '20s' });
const handler = defineHandler(greeting, { load: () => 'hello' });

test.concurrent('an idle worker neither fetches jobs nor rewrites its origins', async ({ soloRig: rig }) => {
  await rig.worker([handler]);
  await sleep(LULL_MS);

  // A worker that was kept from a core distrusts its last look, and rightly polls once.
  await eventually(async () => {
    await rig.redis.config('RESETSTAT');
    await eventually(async () => expect(await statistic(rig.redis, 'cmdstat_bzpopmin')).toBeGreaterThan(2));
    expect(await rig.redis.info('commandstats')).not.toMatch(
      /cmdstat_(rpoplpush|zpopmin|smembers|hset|hdel):/,
    );
  });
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
