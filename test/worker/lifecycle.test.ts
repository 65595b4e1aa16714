import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect, vi } from 'vitest';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import { heldHandler } from '../support/held-handler.js';
import { leases } from '../support/leases.js';

const ranking = defineKey('ranking', { ttl: '10m', wait: '20s' });

test('setup ends before the first load, and teardown follows the last, once each', async ({ rig }) => {
  const steps: string[] = [];
  const reader = rig.reader();
  const worker = rig.unstartedWorker([defineHandler(ranking, { load: () => steps.push('load') })], {
    async setup() {
      await failureOf(reader.get(ranking, {}, { wait: '200ms' }));
      steps.push('setup');
    },
    teardown: () => steps.push('teardown'),
  });

  await Promise.all([worker.start(), worker.start(), reader.get(ranking)]);
  await Promise.all([worker.stop(), worker.stop()]);

  expect(steps).toEqual(['setup', 'load', 'teardown']);
  expect(await failureOf(worker.start())).toMatchObject(coded('CLOSED'));
});

test('a setup that throws fails the start, and is not torn down', async ({ rig }) => {
  const teardown = vi.fn();
  const setup = () => Promise.reject(new Error('no database'));

  await expect(rig.worker([heldHandler(ranking).handler], { setup, teardown })).rejects.toThrow(
    'no database',
  );
  expect(teardown).not.toHaveBeenCalled();
});

test('a teardown that throws is reported, and the stop succeeds', async ({ rig }) => {
  const teardown = () => Promise.reject(new Error('already ended'));
  await (await rig.worker([heldHandler(ranking).handler], { teardown })).stop();

  expect(rig.events.all).toContainEqual(expect.objectContaining({ type: 'error', during: 'teardown' }));
});

test('stop lets a running load finish', async ({ rig }) => {
  const { handler, loads } = heldHandler(ranking);
  const worker = await rig.worker([handler]);
  const reader = rig.reader();
  const read = reader.get(ranking);
  const load = await loads.next();

  const stopped = worker.stop();
  await failureOf(reader.get(ranking, {}, { wait: '100ms' }));
  load.resolve('finished');
  await stopped;

  expect(await read).toBe('finished');
});

test('stop aborts a load that outlasts its timeout, and hands the key to another worker', async ({ rig }) => {
  const { handler, loads } = heldHandler(ranking);
  const worker = await rig.worker([handler]);
  await rig.reader().getEntry(ranking, {}, { wait: 0 });
  const hung = await loads.next();

  await worker.stop({ timeout: '50ms' });
  expect(hung.ctx.signal.aborted).toBe(true);
  expect(await leases(rig)).toEqual([]);

  await rig.worker([handler]);
  (await loads.next()).resolve('second');
  expect(await rig.reader().get(ranking)).toBe('second');
});
