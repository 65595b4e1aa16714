import type { Queue } from 'bullmq';
import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { ageEntry, fill, MINUTE } from '../support/entries.js';
import { eventually } from '../support/eventually.js';
import { test } from '../support/fixture.js';
import { heldHandler } from '../support/held-handler.js';
import { onlyQueue, untilUnfinished } from '../support/queues.js';
import type { Rig } from '../support/rig.js';
import { readUntil } from '../support/traffic.js';

const ranking = defineKey('ranking', { ttl: '10m', stale: '10m', wait: '25s' });
const RECOVERY_MS = 10_000;

type Damage = (queue: Queue, rig: Rig) => Promise<unknown>;

const deleting =
  (suffix: RegExp): Damage =>
  async (queue, rig) => {
    const base = queue.toKey('');
    const names = (await rig.keys()).filter((n) => n.startsWith(base) && suffix.test(n.slice(base.length)));
    expect(await rig.redis.del(names)).toBeGreaterThan(0);
  };

const damages: Record<string, Damage> = {
  'the job is removed': async (queue) => (await queue.getJobs(['waiting', 'prioritized']))[0]?.remove(),
  'the queue is emptied': (queue) => queue.drain(true),
  'the queue is obliterated': (queue) => queue.obliterate({ force: true }),
  "the job's hash is deleted": async (queue, rig) => {
    const [job] = await queue.getJobs(['waiting', 'prioritized']);
    expect(await rig.redis.del(queue.toKey(String(job?.id)))).toBe(1);
  },
  'the deduplication key is deleted': deleting(/^de:/),
  'the list of waiting jobs is deleted': deleting(/^(wait|paused|prioritized)$/),
  'every key of the queue is deleted': deleting(/./),
};

test.concurrent.for(Object.entries(damages))(
  'a stale key with a queued job refreshes after %s',
  async ([, damage], { rig }) => {
    await fill(rig, ranking, 'old');
    await ageEntry(rig, 11 * MINUTE);
    const { handler, loads } = heldHandler(ranking);
    const queue = onlyQueue(await rig.worker([handler]));
    await queue.pause();
    const reader = rig.reader();
    await reader.get(ranking);
    await untilUnfinished(queue, 1);

    await damage(queue, rig);
    await queue.resume();
    const damagedAt = performance.now();

    await readUntil(loads.next(), () => reader.get(ranking), 50);
    expect(performance.now() - damagedAt).toBeLessThan(RECOVERY_MS);
    loads.all[0]?.resolve('new');
    await eventually(async () => expect(await reader.get(ranking)).toBe('new'));
    expect(loads.all).toHaveLength(1);
  },
);

test.concurrent.for(Object.entries(damages))('a warm ends after %s', async ([, damage], { rig }) => {
  const queue = onlyQueue(await rig.worker([defineHandler(ranking, { load: () => 'warm' })]));
  await queue.pause();
  const warming = rig.reader().warm(ranking, [{}]);
  await untilUnfinished(queue, 1);

  await damage(queue, rig);
  await queue.resume();

  expect(await warming).toMatchObject({ loaded: 1 });
});

test.concurrent('a waiting read is answered after Redis is wiped mid-load', async ({ soloRig: rig }) => {
  const { handler, loads } = heldHandler(ranking);
  await rig.worker([handler]);
  const read = rig.reader().get(ranking);
  const first = await loads.next();

  await rig.redis.flushall();
  await rig.redis.script('FLUSH');
  const second = await loads.next();
  first.resolve('lost its lease');
  second.resolve('holds the lease');

  expect(await read).toBe('holds the lease');
});
