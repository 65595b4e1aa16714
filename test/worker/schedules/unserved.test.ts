import { expect, vi } from 'vitest';
import { Schedulers } from '../../../src/queue/schedulers.js';
import { ScheduleKeeper } from '../../../src/worker/maintenance/schedules.js';
import type { Services } from '../../../src/worker/services.js';
import { test } from '../../support/fixture.js';
import type { Rig } from '../../support/rig.js';
import { openStores } from '../../support/stores.js';

const schedule = { cron: '0 0 1 1 *', tz: 'UTC' };
const served = { pattern: 'ranking', version: 1, origin: 'shop', schedule };
const owner = { id: 'owner', host: 'host', pid: 1, startedAt: 0, handlers: [served] };

/** A worker that does not serve the schedule, on a clock that the test moves. */
async function bystander(rig: Rig) {
  const stores = openStores(rig);
  const schedulers = new Schedulers(stores.queues);
  const keeper = new ScheduleKeeper(stores as unknown as Services);
  await schedulers.put({ ...served, ...schedule });
  const realNow = performance.now.bind(performance);
  let skipped = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => realNow() + skipped);
  rig.onClose(() => clock.mockRestore());
  async function schedulesAfter(seconds: number, { hasTurn = true } = {}): Promise<number> {
    skipped += seconds * 1000;
    const turn = stores.names.turn('schedules');
    await (hasTurn ? rig.redis.del(turn) : rig.redis.set(turn, 1));
    await keeper.reconcile();
    return (await schedulers.list()).length;
  }
  return { fleet: stores.fleet, schedulesAfter };
}

test('a schedule whose handler has gone outlasts a restart, and then goes away', async ({ rig }) => {
  const { schedulesAfter } = await bystander(rig);
  expect([await schedulesAfter(0), await schedulesAfter(15), await schedulesAfter(16)]).toEqual([1, 1, 0]);
});

test("an absence that ended on another worker's turn does not count towards the next", async ({ rig }) => {
  const { fleet, schedulesAfter } = await bystander(rig);
  await schedulesAfter(0);
  await fleet.announce(owner);
  await schedulesAfter(1, { hasTurn: false });
  await fleet.leave(owner);
  expect(await schedulesAfter(3600)).toBe(1);
});
