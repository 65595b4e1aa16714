import { getEventListeners } from 'node:events';
import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { describe, expect } from 'vitest';
import { eventually } from '../../support/eventually.js';
import { coded, failureOf } from '../../support/failure.js';
import { test } from '../../support/fixture.js';
import { heldHandler } from '../../support/held-handler.js';
import { onlyQueue, untilBacklog } from '../../support/queues.js';

const film = defineKey('film:{id}', { ttl: '10m', wait: '20s' });
const id = { id: 'a' };
const briefly = { wait: '100ms' } as const;

describe('a wait that runs out says', () => {
  test('that no worker serves the pattern, even if others are served', async ({ rig }) => {
    await rig.worker([heldHandler(defineKey('other', { ttl: '1m' })).handler]);
    await (await rig.worker([heldHandler(film).handler])).stop();

    const error = await failureOf(rig.reader().get(film, id, briefly));

    expect(error).toMatchObject(coded('WAIT_TIMEOUT', 'no worker serves film:{id}'));
  });

  test('that the queue is paused', async ({ rig }) => {
    await onlyQueue(await rig.worker([heldHandler(film).handler])).pause();

    expect(await failureOf(rig.reader().get(film, id, briefly))).toMatchObject(
      coded('WAIT_TIMEOUT', 'paused'),
    );
  });

  test('that the queue is backed up, or that the load is still running', async ({ rig }) => {
    const { handler, loads } = heldHandler(film);
    await rig.worker([handler], { concurrency: 1 });
    const reader = rig.reader();
    await reader.getEntry(film, id, { wait: 0 });
    await loads.next();

    expect(await failureOf(reader.get(film, { id: 'b' }, briefly))).toMatchObject(
      coded('WAIT_TIMEOUT', 'backed up'),
    );
    expect(await failureOf(reader.get(film, id, briefly))).toMatchObject(
      coded('WAIT_TIMEOUT', 'still running'),
    );
  });
});

test('with a wait of 0, a miss returns at once and the key is loaded behind it', async ({ rig }) => {
  const reader = rig.reader();
  expect(await reader.getEntry(film, id, { wait: 0 })).toMatchObject({ status: 'miss', waited: false });
  expect(await failureOf(reader.get(film, id, { wait: 0 }))).toMatchObject(
    coded('WAIT_TIMEOUT', 'wait is 0'),
  );
  await reader.close();

  await rig.worker([defineHandler(film, { load: () => 'loaded' })]);
  await rig.events.next((event) => event.type === 'load');

  expect(await rig.reader().get(film, id, { wait: 0 })).toBe('loaded');
});

test('a waiting read goes before the keys that nobody waits for', async ({ rig }) => {
  const { handler, loads } = heldHandler(film);
  const worker = await rig.worker([handler], { concurrency: 1 });
  const queue = onlyQueue(worker);
  await queue.pause();
  const reader = rig.reader();
  await reader.getEntries(film, [{ id: 'b' }, { id: 'c' }, id], { wait: 0 });
  const read = reader.get(film, id);
  await untilBacklog(worker, 4);

  await queue.resume();
  const first = await loads.next();
  first.resolve('first');

  expect(first.params).toEqual(id);
  expect(await read).toBe('first');
});

describe('a signal', () => {
  test('ends its own read and leaves the load to the others', async ({ rig }) => {
    const { handler, loads } = heldHandler(film);
    await rig.worker([handler]);
    const reader = rig.reader();
    const controller = new AbortController();
    const aborted = reader.get(film, id, { signal: controller.signal });
    const patient = reader.get(film, id);
    const load = await loads.next();

    controller.abort('gone');
    await expect(aborted).rejects.toBe('gone');
    load.resolve('value');

    expect(await patient).toBe('value');
  });

  test('that is already aborted rejects with its reason', async ({ rig }) => {
    await expect(rig.reader().getMany(film, [id], { signal: AbortSignal.abort('gone') })).rejects.toBe(
      'gone',
    );
  });

  test('keeps no listener once its read is over', async ({ rig }) => {
    await rig.worker([defineHandler(film, { load: () => 'value' })]);
    const { signal } = new AbortController();

    await rig.reader().get(film, id, { signal });

    await eventually(() => expect(getEventListeners(signal, 'abort')).toEqual([]));
  });
});

test('close ends waiting reads and refuses later ones, however often it is called', async ({ rig }) => {
  const reader = rig.reader();
  const waiting = failureOf(reader.get(film, id));
  await rig.events.next((event) => event.type === 'ask');
  const justBegun = failureOf(reader.get(film, { id: 'b' }));

  await Promise.all([reader.close(), reader.close()]);

  for (const failure of [waiting, justBegun, failureOf(reader.get(film, id))]) {
    expect(await failure).toMatchObject(coded('CLOSED'));
  }
});

test('a read that has waited leaves nothing in Redis beside its entry', async ({ rig }) => {
  await rig.worker([defineHandler(film, { load: () => 'Alien' })]);

  expect(await rig.reader().get(film, id)).toBe('Alien');

  expect(await rig.keys('*{film:a}*')).toHaveLength(1);
});
