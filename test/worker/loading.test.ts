import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect, vi } from 'vitest';
import { RETENTION } from '../../src/queue/job.js';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import { heldHandler } from '../support/held-handler.js';
import { onlyQueue, untilUnfinished } from '../support/queues.js';

const film = defineKey('film:{id}', { ttl: '10m', wait: '20s' });
const ids = (count: number) => Array.from({ length: count }, (_, id) => ({ id: `${id}` }));

test('a timeout aborts the signal and tells the reader how long it was', async ({ rig }) => {
  const { handler, loads } = heldHandler(film, { timeout: '50ms' });
  await rig.worker([handler]);

  expect(await failureOf(rig.reader().get(film, { id: 'a' }))).toMatchObject(
    coded('LOAD_FAILED', 'timed out after 50ms'),
  );
  expect((await loads.next()).ctx.signal.aborted).toBe(true);
});

test('during a backoff, reads of that key get its error without a load', async ({ rig }) => {
  const load = vi.fn().mockRejectedValueOnce(new Error('a bad row')).mockReturnValue('value');
  await rig.worker([defineHandler(film, { load, backoff: { min: '1h' } })]);

  for (const reader of [rig.reader(), rig.reader()]) {
    expect(await failureOf(reader.get(film, { id: 'a' }))).toMatchObject(coded('LOAD_FAILED', 'a bad row'));
  }
  expect(load).toHaveBeenCalledOnce();
  expect(await rig.reader().get(film, { id: 'b' })).toBe('value');
});

test('concurrency bounds the loads that run at once', async ({ rig }) => {
  const { handler, loads } = heldHandler(film);
  const queue = onlyQueue(await rig.worker([handler], { concurrency: 3 }));
  await rig.reader().getEntries(film, ids(10), { wait: 0 });

  for (let done = 0; done < 10; done++) {
    await untilUnfinished(queue, 10 - done);
    await expect.poll(() => loads.all.length, { timeout: 10_000 }).toBe(Math.min(done + 3, 10));
    (await loads.next()).resolve('value');
  }
});

test('finished jobs are kept only up to a count', async ({ rig }) => {
  const load = ({ id }: { id: string }) => (Number(id) % 2 ? id : () => 'not storable');
  const queue = onlyQueue(await rig.worker([defineHandler(film, { load })]));

  // A few at a time, since many keys at once share jobs.
  const reader = rig.reader();
  const all = ids(2 * (RETENTION.failed + 50));
  while (all.length > 0) await Promise.all(all.splice(0, 25).map((params) => reader.refresh(film, params)));
  await reader.close();
  await untilUnfinished(queue, 0);

  expect(await queue.getJobCounts('completed', 'failed')).toEqual(RETENTION);
  const queueKeys = (await rig.keys()).filter((name) => name.startsWith(queue.toKey('')));
  expect(queueKeys.length).toBeLessThan(RETENTION.completed + RETENTION.failed + 15);
});
