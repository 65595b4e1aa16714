import { expect } from 'vitest';
import { Invalidator } from '../../src/invalidation/invalidator.js';
import { test } from '../support/fixture.js';
import { gate } from '../support/gate.js';
import type { Rig } from '../support/rig.js';
import { openStores } from '../support/stores.js';
import { tagIndex } from '../support/tag-index.js';

const TAG = 't:shop';

/** An index in which one value has inherited the tag. */
async function indexOn(rig: Rig) {
  const { connections, names } = openStores(rig);
  const { index } = new Invalidator(connections);
  const begin = () => index.begin(0);
  const join = async (position = begin()) =>
    index.join(await position, names.entry('page', 1, 'page'), 60_000, [], [TAG]);
  await join();

  /** Another writer's sweep, which is held before it removes the value. */
  async function sweep() {
    const [reached, mayRemove] = [gate(), gate()];
    let rounds = 0;
    const done = new Invalidator(connections).removeDependants([TAG], {
      reloads: false,
      async remove(entryKeys) {
        rounds++;
        reached.open();
        await mayRemove.opened;
        return entryKeys.map(() => false);
      },
    });
    await reached.opened;
    return () => {
      mayRemove.open();
      return done.then(() => rounds);
    };
  }
  return { begin, join, sweep };
}

test('a load that began before a sweep ended cannot join its tag, and a later one can', async ({ rig }) => {
  const { begin, join, sweep } = await indexOn(rig);
  const finish = await sweep();
  const during = begin();
  expect(await join(during)).toBe(false);

  await finish();

  expect([await join(during), await join()]).toEqual([false, true]);
});

test('of two sweeps, only the later one closes the stamp', async ({ rig }) => {
  const { join, sweep } = await indexOn(rig);
  const [finishEarlier, finishLater] = [await sweep(), await sweep()];

  await finishEarlier();
  expect(await join()).toBe(false);
  await finishLater();
  expect(await join()).toBe(true);
});

test('a sweep whose stamp lapsed while it was held up begins again', async ({ rig }) => {
  const { join, sweep } = await indexOn(rig);
  const finish = await sweep();

  await rig.redis.hincrby(tagIndex(rig).meta, 'counter', 6_000_000);
  expect(await join()).toBe(true);

  expect(await finish()).toBe(2);
});
