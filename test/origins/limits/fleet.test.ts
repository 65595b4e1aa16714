import { setTimeout as sleep } from 'node:timers/promises';
import { defineKey, defineOrigin } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { eventually } from '../../support/eventually.js';
import { test } from '../../support/fixture.js';
import { gate } from '../../support/gate.js';
import { heldHandler } from '../../support/held-handler.js';
import { ids } from '../../support/ids.js';
import { workerProcess } from '../../support/processes.js';
import { onlyQueue, untilBacklog } from '../../support/queues.js';
import { openStores } from '../../support/stores.js';

const policy = { ttl: '10m', wait: '25s' } as const;

test.concurrent("misses and refreshes on several workers share one origin's concurrency", async ({ rig }) => {
  const key = defineKey('item:{id}', { ...policy, origin: defineOrigin('db', { concurrency: 3 }) });
  const full = gate();
  let [running, peak] = [0, 0];
  const handler = defineHandler(key, {
    async load() {
      peak = Math.max(peak, ++running);
      if (running === 3) full.open();
      await Promise.all([full.opened, sleep(2)]);
      return running--;
    },
  });
  await Promise.all([1, 2].map(() => rig.worker([handler])));
  const reader = rig.reader();

  await Promise.all([reader.getMany(key, ids(100)), reader.warm(key, ids(100, 100))]);

  expect(peak).toBe(3);
});

test.concurrent('a pattern that hangs on two workers leaves the last permit to another', async ({ rig }) => {
  const origin = defineOrigin('db', { concurrency: 4 });
  const [slow, quick] = [
    defineKey('slow:{id}', { ...policy, origin }),
    defineKey('quick:{id}', { ...policy, origin }),
  ];
  const hanging = heldHandler(slow, { timeout: '1h' });
  const handlers = [hanging.handler, defineHandler(quick, { load: ({ id }) => id })];
  const [worker] = await Promise.all([rig.worker(handlers), rig.worker(handlers)]);
  const reader = rig.reader();
  await reader.getMany(quick, ids(2));

  reader.getMany(slow, ids(20)).catch(() => {});
  // Until each key has been offered to the other worker, which cannot begin it either.
  await eventually(() =>
    expect(rig.events.all.filter(({ type }) => type === 'ask').length).toBeGreaterThanOrEqual(
      2 + 20 + 2 * 17,
    ),
  );
  await untilBacklog(worker, 17);

  for (const params of ids(4, 2)) expect(await reader.get(quick, params)).toBe(params.id);
  expect(hanging.loads.all).toHaveLength(3);
});

test.concurrent("a killed worker's permits come back", async ({ rig }) => {
  const spec = ['item:{id}', { ...policy, origin: ['db', { concurrency: 1 }] }] as const;
  const key = defineKey(spec[0], { ...policy, origin: defineOrigin('db', { concurrency: 1 }) });
  const doomed = await workerProcess(rig, { key: spec });
  const reader = rig.reader();
  const first = reader.get(key, { id: 'first' });
  await doomed.loads.next();
  await rig.worker([defineHandler(key, { load: ({ id }) => id })]);

  await doomed.child.kill();

  expect(await Promise.all([first, reader.get(key, { id: 'second' })])).toEqual(['first', 'second']);
});

test.concurrent('pausing the queue stops misses too, and the backlog counts them once', async ({ rig }) => {
  const key = defineKey('item:{id}', policy);
  const { handler, loads } = heldHandler(key);
  const [worker] = await Promise.all([rig.worker([handler]), rig.worker([handler])]);
  await onlyQueue(worker).pause();
  const reads = rig.reader().getMany(key, ids(6));
  // Until each key has been asked for again, which offers it to the other worker too.
  await eventually(() =>
    expect(rig.events.all.filter(({ type }) => type === 'ask').length).toBeGreaterThanOrEqual(12),
  );

  await untilBacklog(worker, 6);
  expect(loads.all).toEqual([]);

  await onlyQueue(worker).resume();
  for (const _ of ids(6)) (await loads.next()).resolve('value');
  expect(await reads).toHaveLength(6);
});

test.concurrent('an origin that slows down as calls are added gets one lower limit for the fleet', async ({
  rig,
}) => {
  const key = defineKey('item:{id}', { ...policy, origin: defineOrigin('db') });
  let running = 0;
  const handler = defineHandler(key, {
    async load() {
      await sleep(++running > 10 ? 500 : 5);
      return running--;
    },
  });
  await Promise.all([1, 2].map(() => rig.worker([handler])));
  const reader = rig.reader();
  for (const params of ids(30)) await reader.get(key, params);
  const { queues } = openStores(rig);

  const burst = reader.getMany(key, ids(300, 30));

  await eventually(async () => expect((await queues.state('db')).adaptiveLimit).toBeLessThanOrEqual(10));
  expect(await burst).toHaveLength(300);
});
