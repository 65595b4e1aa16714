import { defineKey, type ForewarmEvent } from 'forewarm';
import { defineHandler, type ScheduleOptions } from 'forewarm/worker';
import { expect } from 'vitest';
import { SCHEDULES } from '../../../src/redis/names.js';
import { eventually } from '../../support/eventually.js';
import { test } from '../../support/fixture.js';
import { heldHandler } from '../../support/held-handler.js';
import type { Rig } from '../../support/rig.js';
import { openStores } from '../../support/stores.js';

const showing = defineKey('showing:{region}', { ttl: '1h', wait: '20s' });
const north = [{ region: 'north' }];
const EACH_SECOND = '* * * * * *';
const [NEW_YEAR, MIDSUMMER] = ['0 0 1 1 *', '0 0 24 6 *'];

function scheduled(cron: string, params: ScheduleOptions<typeof showing>['params'] = north) {
  return defineHandler(showing, { load: (_params, { reason }) => reason, schedule: { cron, params } });
}

const loadOf = (region: string) => (event: ForewarmEvent) =>
  event.type === 'load' && event.key === `showing:${region}`;

function watch(rig: Rig) {
  const { queues, names, fleet } = openStores(rig);
  const queue = queues.of(SCHEDULES);
  const run = <T>(command: () => Promise<T>) => queues.connection.run(command);
  const nextRuns = () => run(() => queue.getDelayed());
  return {
    nextRuns,
    /** Also when that run is no longer delayed, but waiting. */
    nextTick: async () => (await run(() => queue.getJobSchedulers()))[0]?.next as number,
    /** A worker's reading of Redis's clock errs ahead, by as long as its question took to arrive. */
    async untilPastStarts() {
      for (const { startedAt } of await fleet.workers())
        await eventually(() => expect(Date.now()).toBeGreaterThan(startedAt));
    },
    clean: () => run(() => queue.clean(0, 0, 'delayed')),
    /** The times of the ticks that have run. */
    ticks: async () =>
      (await run(() => queue.getCompleted())).map(({ opts }) => opts.prevMillis as number).sort(),
    untilNextRuns: (...crons: string[]) =>
      eventually(async () =>
        expect((await nextRuns()).map(({ opts }) => opts.repeat?.pattern)).toEqual(crons),
      ),
    /** Until the schedules have been checked from start to end. */
    async untilChecked() {
      const turns = new Set<unknown>();
      await eventually(async () => {
        const endsAt = await rig.redis.pexpiretime(names.turn('schedules'));
        if (endsAt > 0) turns.add(endsAt);
        expect(turns.size).toBeGreaterThan(2);
      });
    },
  };
}

test.concurrent('a tick loads each key of its list, fresh or missing', async ({ rig }) => {
  await rig.reader().set(showing, { region: 'north' }, 'old');
  await rig.worker([scheduled(EACH_SECOND, [...north, { region: 'south' }])]);
  for (const region of ['north', 'south'])
    expect(await rig.events.next(loadOf(region))).toMatchObject({ reason: 'schedule', outcome: 'stored' });
});

test.concurrent('a worker waits until the next tick, not for a whole second', async ({ soloRig: rig }) => {
  const monitor = await rig.redis.monitor();
  rig.onClose(() => monitor.disconnect());
  const waits: number[] = [];
  monitor.on('monitor', (_time, [name, , seconds]) => name === 'bzpopmin' && waits.push(Number(seconds)));
  await rig.worker([scheduled(EACH_SECOND)]);
  await eventually(() => expect(Math.min(...waits)).toBeLessThan(1));
});

test.concurrent('a params function is called at each tick, and its failures cost no other key', async ({
  rig,
}) => {
  let calls = 0;
  const params = async () => {
    if (++calls === 1) throw new Error('no database');
    return [{} as never, { region: `r${calls}` }];
  };
  await rig.worker([scheduled(EACH_SECOND, params)]);
  await rig.events.next((event) => event.type === 'error' && event.error.message === 'no database');
  await Promise.all([rig.events.next(loadOf('r2')), rig.events.next(loadOf('r3'))]);
});

test.concurrent('ten workers that start at once make one next run', async ({ rig }) => {
  const { untilNextRuns, untilChecked, nextRuns } = watch(rig);
  await Promise.all(Array.from({ length: 10 }, () => rig.worker([scheduled('H H H 6 *')])));
  await untilNextRuns('H H H 6 *');
  // A turn that began during a stall may write the same schedule once more.
  await untilChecked();
  const [first] = await nextRuns();
  await untilChecked();
  expect(await nextRuns()).toMatchObject([{ id: first?.id, timestamp: first?.timestamp }]);
});

test.concurrent('each tick runs once across the fleet', async ({ rig }) => {
  const { ticks } = watch(rig);
  let calls = 0;
  const handler = scheduled(EACH_SECOND, () => [{ region: `r${++calls}` }]);
  const workers = await Promise.all([1, 2, 3].map(() => rig.worker([handler])));
  await rig.events.next(loadOf('r3'));
  await Promise.all(workers.map((worker) => worker.stop()));
  expect(new Set(await ticks()).size).toBe(calls);
});

test.concurrent('while old and new workers overlap, the newer schedule holds', async ({ rig }) => {
  const { untilNextRuns, untilChecked, nextRuns, untilPastStarts } = watch(rig);
  await rig.worker([scheduled(NEW_YEAR)]);
  await untilNextRuns(NEW_YEAR);
  await untilPastStarts();
  const newer = await rig.worker([scheduled(MIDSUMMER)]);
  await untilNextRuns(MIDSUMMER);
  // A turn that began during a stall may write the same schedule once more.
  await untilChecked();
  const [first] = await nextRuns();
  await untilChecked();
  expect(await nextRuns()).toMatchObject([{ id: first?.id, timestamp: first?.timestamp }]);

  await newer.stop();
  await untilNextRuns(NEW_YEAR);
});

test.concurrent('a schedule that is removed from the code goes away', async ({ rig }) => {
  const { untilNextRuns, untilPastStarts } = watch(rig);
  await rig.worker([scheduled(NEW_YEAR)]);
  await untilNextRuns(NEW_YEAR);
  await untilPastStarts();
  await rig.worker([defineHandler(showing, { load: () => 1 })]);
  await untilNextRuns();
});

test.concurrent('the next run comes back after delayed jobs are cleaned or deleted', async ({ rig }) => {
  const { untilNextRuns, clean } = watch(rig);
  await rig.worker([scheduled(NEW_YEAR)]);
  await untilNextRuns(NEW_YEAR);
  await clean();
  await untilNextRuns(NEW_YEAR);
  expect(await rig.redis.del(await rig.keys(`*${SCHEDULES}*:delayed`))).toBe(1);
  await untilNextRuns(NEW_YEAR);
});

test.concurrent('ticks resume on a wiped Redis', async ({ soloRig: rig }) => {
  await rig.worker([scheduled(EACH_SECOND)]);
  await rig.events.next(loadOf('north'));
  await rig.redis.flushall();
  const { ticks } = watch(rig);
  await eventually(async () => expect((await ticks()).length).toBeGreaterThan(1));
});

test.concurrent('ticks that were missed while no worker ran become one late run', async ({ rig }) => {
  const { ticks, nextTick } = watch(rig);
  const worker = await rig.worker([scheduled(EACH_SECOND)]);
  await rig.events.next(loadOf('north'));
  await worker.stop();
  const missed = await nextTick();
  await eventually(() => expect(Date.now()).toBeGreaterThan(missed + 2000));

  await rig.worker([scheduled(EACH_SECOND)]);
  await eventually(async () => expect((await ticks()).at(-1)).toBeGreaterThan(missed + 2000));
  expect((await ticks()).filter((tick) => tick >= missed && tick <= missed + 2000)).toEqual([missed]);
});

test.concurrent('ticks go on while their key is loading, and one load follows it', async ({ rig }) => {
  const { ticks } = watch(rig);
  let asking = true;
  const { handler, loads } = heldHandler(showing, {
    schedule: { cron: EACH_SECOND, params: () => (asking ? north : []) },
  });
  const untilTicks = async (more: number) => {
    const wanted = (await ticks()).length + more;
    await eventually(async () => expect((await ticks()).length).toBeGreaterThanOrEqual(wanted));
  };
  await rig.worker([handler]);
  const first = await loads.next();
  await untilTicks(2);
  asking = false;
  // After a stall, two ticks that have already listed the key can be running.
  await untilTicks(2);
  expect(loads.all).toHaveLength(1);

  first.resolve('from before the tick');
  (await loads.next()).resolve('from after it');
  await untilTicks(1);
  await eventually(async () => expect(rig.events.all.filter(loadOf('north'))).toHaveLength(2));
  expect(await rig.reader().get(showing, { region: 'north' })).toBe('from after it');
  expect(loads.all).toHaveLength(2);
});
