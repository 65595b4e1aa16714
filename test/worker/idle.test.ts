import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { test } from '../support/fixture.js';
import { onlyQueue, untilUnfinished } from '../support/queues.js';
import { statistic } from '../support/servers.js';

const greeting = defineKey('greeting', { ttl: '10m', wait: '20s' });
const handler = defineHandler(greeting, { load: () => 'hello' });

test.concurrent('200 idle patterns cost a few connections, and a few commands in each round of maintenance', async ({
  soloRig: rig,
}) => {
  const keys = Array.from({ length: 200 }, (_, n) => defineKey(`pattern${n}`, { ttl: '10m' }));
  await rig.worker(keys.map((key) => defineHandler(key, { load: () => 1 })));
  // A worker announces itself once a round.
  const rounds = () => statistic(rig.redis, 'cmdstat_persist');
  await eventually(async () => expect(await rounds()).toBeGreaterThan(1));

  await rig.redis.config('RESETSTAT');
  await eventually(async () => expect(await rounds()).toBeGreaterThan(1));

  const commands = await rig.redis.info('commandstats');
  const own = /^cmdstat_(info|config)/;
  const calls = commands
    .split('\n')
    .map((line) => (own.test(line) ? 0 : Number(/calls=(\d+)/.exec(line)?.[1] ?? 0)));
  expect(calls.reduce((sum, count) => sum + count) / (await rounds())).toBeLessThan(200);
  // Jobs that nobody announces, as those of a reader of 0.1.0, are found well within a read's wait.
  expect(await statistic(rig.redis, 'cmdstat_exists')).toBeGreaterThanOrEqual(100);
  expect(await statistic(rig.redis, 'connected_clients')).toBeLessThan(10);
});

test.concurrent("a queue's consumer ends once it is idle, and the next job starts another", async ({
  soloRig: rig,
}) => {
  await rig.worker([handler]);
  const reader = rig.reader();
  const consumers = () => statistic(rig.redis, 'blocked_clients');

  await reader.refresh(greeting);
  await rig.events.next(({ type }) => type === 'load');
  await eventually(async () => expect(await consumers()).toBe(1));
  const clients = await statistic(rig.redis, 'connected_clients');
  await eventually(async () => expect(await statistic(rig.redis, 'connected_clients')).toBeLessThan(clients));
  expect(await consumers()).toBe(0);

  await reader.refresh(greeting);
  await rig.events.next(({ type }) => type === 'load');
});

test.concurrent('an idle worker runs a job that nobody announced', async ({ rig }) => {
  const stopped = await rig.worker([handler]);
  await onlyQueue(stopped).pause();
  await rig.reader().refresh(greeting);
  const [job] = await onlyQueue(stopped).getJobs('prioritized');
  await onlyQueue(stopped).obliterate();
  await stopped.stop();
  const queue = onlyQueue(await rig.worker([handler]));

  await queue.add('by hand', job?.data);

  await rig.events.next(({ type }) => type === 'load');
  await untilUnfinished(queue, 0);
});
