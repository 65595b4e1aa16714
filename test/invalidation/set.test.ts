import { defineKey } from 'forewarm';
import { expect } from 'vitest';
import { z } from 'zod';
import { eventually } from '../support/eventually.js';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import { heldHandler } from '../support/held-handler.js';

const film = defineKey('film', {
  ttl: '10m',
  wait: '20s',
  value: z.object({ title: z.string().trim() }),
  tags: (_params, { title }) => [title],
});

test("set stores the schema's output, under the value's tags", async ({ rig }) => {
  const reader = rig.reader();
  await reader.set(film, undefined, { title: ' Ran ' });
  await reader.invalidateTag('Ikiru');
  expect(await reader.get(film)).toEqual({ title: 'Ran' });

  await reader.invalidateTag('Ran');
  expect(await reader.getEntry(film, undefined, { wait: 0 })).toMatchObject({ status: 'miss' });
});

test.for([null, undefined])(
  'set of %s stores "absent", which any tag invalidates',
  async (nothing, { rig }) => {
    const reader = rig.reader();
    await reader.set(film, undefined, { title: 'Ran' });
    await reader.set(film, undefined, nothing);
    expect(await reader.getEntry(film)).toMatchObject({ status: 'absent' });

    await reader.invalidateTag('Ikiru');
    expect(await reader.getEntry(film, undefined, { wait: 0 })).toMatchObject({ status: 'miss' });
  },
);

test('an invalid value is refused, and changes nothing', async ({ rig }) => {
  const reader = rig.reader();
  await reader.set(film, undefined, { title: 'Ran' });
  expect(await failureOf(reader.set(film, undefined, { title: 5 as never }))).toMatchObject(
    coded('INVALID_VALUE', 'title'),
  );
  expect(await reader.get(film)).toEqual({ title: 'Ran' });
});

test('set answers those who wait, and wins over the running load', async ({ rig }) => {
  const { handler, loads } = heldHandler(film);
  await rig.worker([handler]);
  const reader = rig.reader();
  const waiting = reader.get(film);
  const load = await loads.next();

  await rig.reader().set(film, undefined, { title: 'set' });
  expect(await waiting).toEqual({ title: 'set' });
  load.resolve({ title: 'loaded' });
  await rig.events.next((event) => event.type === 'load');

  expect(await reader.get(film)).toEqual({ title: 'set' });
});

test("of one reader's overlapping sets, the last one wins", async ({ rig }) => {
  const reader = rig.reader();
  await Promise.all(['a', 'b', 'c'].map((title) => reader.set(film, undefined, { title })));
  expect(await reader.get(film)).toEqual({ title: 'c' });
});

test.for(['set', 'invalidate'] as const)(
  "a set that is held up does not undo another reader's later %s",
  async (call, { rig }) => {
    const ranking = defineKey('ranking', { ttl: '10m', wait: '20s' });
    const proxy = await rig.proxy();
    const [slow, quick] = [rig.reader({ redis: proxy.url, redisTimeout: '20s' }), rig.reader()];
    await slow.invalidateAll(ranking);
    await slow.getEntry(ranking, undefined, { wait: 0 });
    const release = proxy.hold();
    const late = slow.set(ranking, undefined, 'old');
    await eventually(async () => expect(await rig.keys('*:x')).toHaveLength(1));

    await (call === 'set' ? quick.set(ranking, undefined, 'new') : quick.invalidate(ranking));
    release();
    await late;

    expect(await quick.getEntry(ranking, undefined, { wait: 0 })).toMatchObject({ status: 'miss' });
  },
);
