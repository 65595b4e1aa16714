import { setTimeout as sleep } from 'node:timers/promises';
import { defineKey, defineOrigin } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { test } from '../support/fixture.js';
import { ids } from '../support/ids.js';
import { workerProcess } from '../support/processes.js';
import { Recorder } from '../support/recorder.js';
import { extraRedis } from '../support/servers.js';

const lasting = { ttl: '10m', wait: '25s' } as const;
const RECOVERY_MS = 10_000;

test.concurrent('after kill -9 of a worker mid-load, another lands the value', async ({ rig, annotate }) => {
  const ranking = defineKey('ranking', lasting);
  const doomed = await workerProcess(rig, { key: ['ranking', lasting] });
  const read = rig.reader().get(ranking);
  await doomed.loads.next();
  await rig.worker([defineHandler(ranking, { load: () => 'second' })]);

  const killedAt = performance.now();
  await doomed.child.kill();

  expect(await read).toBe('second');
  const tookMs = Math.round(performance.now() - killedAt);
  await annotate(`landed after ${tookMs} ms`);
  expect(tookMs).toBeLessThan(RECOVERY_MS);
});

test.concurrent('after Redis restarts empty, reads and schedules are back, within the limits throughout', async ({
  rig,
  annotate,
}) => {
  const [concurrency, max] = [3, 10];
  const origin = defineOrigin('api', { concurrency, rateLimit: { max, per: '1s' } });
  const item = defineKey('item:{id}', { ...lasting, origin });
  const chart = defineKey('chart', lasting);
  const starts: number[] = [];
  const ticks = new Recorder<number>();
  let [running, mostRunning] = [0, 0];
  const handlers = [
    defineHandler(item, {
      async load() {
        starts.push(performance.now());
        mostRunning = Math.max(mostRunning, ++running);
        await sleep(50);
        return running--;
      },
    }),
    defineHandler(chart, { load: () => ticks.record(performance.now()), schedule: { cron: '* * * * * *' } }),
  ];
  const { url: redis, port, stop } = await extraRedis(rig);
  const workers = await Promise.all([1, 2].map(() => rig.worker(handlers, { redis })));
  const reader = rig.reader({ redis });
  await ticks.next();
  await reader.getMany(item, ids(max));

  await stop();
  await extraRedis(rig, { port });
  const backAt = performance.now();
  const since = () => Math.round(performance.now() - backAt);
  const [readMs, tickMs] = await Promise.all([
    eventually(() => Promise.any(ids(25).map((params) => reader.get(item, params)))).then(since),
    ticks.next((at) => at > backAt).then(since),
  ]);
  await reader.getMany(item, ids(25));
  await Promise.all(workers.map((worker) => worker.stop()));

  await annotate(`reads after ${readMs} ms, schedules after ${tickMs} ms`);
  expect(Math.max(readMs, tickMs)).toBeLessThan(RECOVERY_MS);
  expect(mostRunning).toBeLessThanOrEqual(concurrency);
  expect(
    Math.min(...starts.slice(max).map((at, index) => at - (starts[index] as number))),
  ).toBeGreaterThanOrEqual(1000);
});

test.concurrent('the rate limit holds when the first to ask after a wipe has never asked before', async ({
  soloRig: rig,
}) => {
  const origin = defineOrigin('api', { rateLimit: { max: 1, per: '2s' } });
  const item = defineKey('item:{id}', { ...lasting, origin });
  await rig.worker([defineHandler(item, { load: () => performance.now() })]);
  const newcomer = rig.reader();
  const first = (await rig.reader().get(item, { id: '1' })) as number;

  await rig.redis.flushall();

  expect(((await newcomer.get(item, { id: '2' })) as number) - first).toBeGreaterThanOrEqual(2000);
});
