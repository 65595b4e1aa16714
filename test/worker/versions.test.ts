import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { entryNames } from '../support/entries.js';
import { eventually } from '../support/eventually.js';
import { test } from '../support/fixture.js';
import { heldHandler } from '../support/held-handler.js';
import { onlyQueue, untilUnfinished } from '../support/queues.js';

const film = (version: number) =>
  defineKey('film', { ttl: '10m', wait: '20s', version, tags: () => ['films'] });
const handlerOf = (version: number) => defineHandler(film(version), { load: () => `v${version}` });
const BOTH_WAYS = [
  [1, 2],
  [2, 1],
] as const;

test('one worker serves two versions, which never share an entry', async ({ rig }) => {
  await rig.worker([handlerOf(1), handlerOf(2)]);
  const reader = rig.reader();
  expect([await reader.get(film(1)), await reader.get(film(2)), await reader.get(film(1))]).toEqual([
    'v1',
    'v2',
    'v1',
  ]);
});

test.for(BOTH_WAYS)(
  'a worker of version %i hands back version %i, with a pause, until its worker comes',
  async ([running, wanted], { rig }) => {
    const queue = onlyQueue(await rig.worker([handlerOf(running)]));
    const askedAt = performance.now();
    await rig.reader().refresh(film(wanted));

    let starts = 0;
    await eventually(async () => {
      const [job] = await queue.getDelayed();
      starts = job?.attemptsStarted ?? 0;
      expect(starts).toBeGreaterThanOrEqual(2);
    });
    expect(starts).toBeLessThanOrEqual(2 + (performance.now() - askedAt) / 1000);
    await rig.worker([handlerOf(wanted)]);

    await rig.events.next(({ type }) => type === 'load');
    expect(await rig.reader().get(film(wanted), {}, { wait: 0 })).toBe(`v${wanted}`);
  },
);

test.for(BOTH_WAYS)(
  'beside a worker of version %i, a miss of version %i waits for its own',
  async ([running, wanted], { rig }) => {
    await rig.worker([handlerOf(running)]);
    const read = rig.reader().get(film(wanted));
    await rig.events.next(({ type }) => type === 'ask');

    await rig.worker([handlerOf(wanted)]);

    expect(await read).toBe(`v${wanted}`);
  },
);

test.for(BOTH_WAYS)(
  'writes through version %i reach the entry and the load of version %i',
  async ([own, other], { rig }) => {
    const { handler, loads } = heldHandler(film(other));
    await rig.worker([handler]);
    const reader = rig.reader();
    for (const write of [
      () => reader.invalidate(film(own)),
      () => reader.invalidateTag('films'),
      () => reader.invalidateAll(film(own)),
      () => reader.set(film(own), undefined, 'new'),
    ]) {
      await reader.set(film(other), undefined, 'old');
      await reader.refresh(film(other));
      const load = await loads.next();

      await write();
      load.resolve('old');

      expect(await rig.events.next((event) => event.type === 'load')).toMatchObject({ outcome: 'discarded' });
      expect((await entryNames(rig)).filter((name) => name.endsWith(`:${other}`))).toEqual([]);
    }
  },
);

test('idle workers that lack a version do not keep its jobs from the one that has it', async ({ rig }) => {
  const queue = onlyQueue(await rig.worker([handlerOf(1)]));
  for (const version of [1, 1, 2]) await rig.worker([handlerOf(version)]);
  const reader = rig.reader();

  for (let round = 0; round < 10; round++) {
    await reader.refresh(film(2));
    await rig.events.next(({ type }) => type === 'load');
    await untilUnfinished(queue, 0);
  }

  const events = await rig.redis.xrange(queue.toKey('events'), '-', '+');
  const pauses = events
    .filter(([, fields]) => fields[1] === 'delayed')
    .map(([id, fields]) => Number(fields[5]) - Number.parseInt(id, 10));
  expect(pauses.length).toBeGreaterThan(0);
  expect(pauses.filter((ms) => ms > 10).length).toBeLessThan(3);
});
