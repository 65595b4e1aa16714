import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect, vi } from 'vitest';
import { eventually } from '../support/eventually.js';
import { test } from '../support/fixture.js';
import { gate } from '../support/gate.js';
import { heldHandler } from '../support/held-handler.js';

const key = defineKey('ranking', { ttl: '1h' });
const idle = defineHandler(key, { load: () => 'a value' });
const READY = { live: true, ready: true, reason: undefined };

test('a worker is ready from the end of its setup to the start of its drain', async ({ rig }) => {
  const [settingUp, setUp] = [gate(), gate()];
  const { handler, loads } = heldHandler(key);
  const worker = rig.unstartedWorker([handler], {
    setup() {
      settingUp.open();
      return setUp.opened;
    },
  });
  const started = worker.start();
  await settingUp.opened;
  expect(worker.health()).toEqual({ live: true, ready: false, reason: 'it is starting' });
  setUp.open();
  await started;
  expect(worker.health()).toEqual(READY);

  await rig.reader().refresh(key);
  const load = await loads.next();
  const stopped = worker.stop();
  expect(worker.health()).toEqual({ live: true, ready: false, reason: 'it is stopping' });
  load.resolve('a value');
  await stopped;
  expect(await worker.metrics()).toContain('forewarm_worker_ready 0');
});

test.concurrent.for(['cut', 'blackhole'] as const)(
  'an outage (%s) leaves it live and not ready',
  async (fault, { rig }) => {
    const proxy = await rig.proxy();
    const worker = await rig.worker([idle], { redis: proxy.url });
    proxy[fault]();
    await eventually(() =>
      expect(worker.health()).toEqual({ live: true, ready: false, reason: expect.stringContaining('Redis') }),
    );
    proxy.restore();
    await eventually(() => expect(worker.health()).toEqual(READY));
  },
);

test('a worker whose consumer has not moved for over 30 s is not live', async ({ rig }) => {
  const worker = await rig.worker([idle]);
  await rig.reader().refresh(idle.key);
  await eventually(() => {
    const clock = vi.spyOn(performance, 'now').mockReturnValue(performance.now() + 31_000);
    const health = worker.health();
    clock.mockRestore();
    expect(health).toEqual({
      live: false,
      ready: false,
      reason: expect.stringContaining('stopped fetching'),
    });
  });
});
