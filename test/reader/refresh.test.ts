import { defineKey } from 'forewarm';
import { expect } from 'vitest';
import { test } from '../support/fixture.js';
import { heldHandler } from '../support/held-handler.js';

const ranking = defineKey('ranking', { ttl: '10m' });

test('refresh keeps serving until its load has landed', async ({ rig }) => {
  const { handler, loads } = heldHandler(ranking);
  await rig.worker([handler]);
  const reader = rig.reader();
  await reader.set(ranking, undefined, 'old');

  await reader.refresh(ranking);
  const load = await loads.next();
  expect(await reader.getEntry(ranking)).toMatchObject({ value: 'old', waited: false });
  load.resolve('new');
  await rig.events.next((event) => event.type === 'load');

  expect(await reader.get(ranking)).toBe('new');
});

test.for(['resolve', 'reject'] as const)(
  'a refresh during a load gets a load of its own, after that one %ss',
  async (end, { rig }) => {
    const { handler, loads } = heldHandler(ranking, { backoff: { min: '1m' } });
    await rig.worker([handler]);
    const reader = rig.reader();
    await reader.getEntry(ranking, undefined, { wait: 0 });
    const early = await loads.next();

    await reader.refresh(ranking);
    early[end]('old');
    (await loads.next()).resolve('new');
    await rig.events.next((event) => event.type === 'load' && event.reason === 'manual');

    expect(await reader.get(ranking)).toBe('new');
  },
);

test('a refresh whose job is lost happens at the next read', async ({ rig }) => {
  const reader = rig.reader();
  await reader.set(ranking, undefined, 'old');
  await reader.refresh(ranking);
  await rig.redis.del(await rig.keys(`${rig.prefix}:q:*`));
  const { handler, loads } = heldHandler(ranking);
  await rig.worker([handler]);

  expect(await reader.get(ranking)).toBe('old');

  const { ctx, resolve } = await loads.next();
  expect(ctx.reason).toBe('manual');
  resolve('new');
});
