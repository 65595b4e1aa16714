import { defineKey } from 'forewarm';
import { describe, expect } from 'vitest';
import { entryNames } from '../support/entries.js';
import { eventually } from '../support/eventually.js';
import { test } from '../support/fixture.js';
import { heldHandler } from '../support/held-handler.js';
import { leases } from '../support/leases.js';
import { workerProcess } from '../support/processes.js';
import type { Rig } from '../support/rig.js';

const spec = ['ranking', { ttl: '10m', wait: '40s' }] as const;
const ranking = defineKey(...spec);
const RECOVERY_MS = 10_000;

/** Worker A is frozen mid-load until its lease lapses, and worker B has begun the same load. */
async function takeOver(rig: Rig) {
  const a = await workerProcess(rig, { key: spec, handler: { timeout: '1m' } });
  const reader = rig.reader();
  const read = reader.get(ranking);
  const loadOfA = await a.loads.next();
  a.child.pause();
  const b = heldHandler(ranking, { timeout: '1m' });
  await rig.worker([b.handler]);
  return { a, loadOfA, loadOfB: await b.loads.next(), loadsOfB: b.loads, reader, read };
}

describe.concurrent('a worker process', { timeout: 60_000 }, () => {
  test('that blocks its event loop for 15 s still lands its value', async ({ rig }) => {
    const worker = await workerProcess(rig, { key: spec });
    const reader = rig.reader();
    await reader.getEntry(ranking, undefined, { wait: 0 });

    await (await worker.loads.next()).resolve('slow', { blockMs: 15_000 });

    await eventually(async () => expect(await entryNames(rig)).toHaveLength(1));
    expect(await reader.get(ranking)).toBe('slow');
    expect(worker.loads.all).toHaveLength(1);
  });

  test('that blocks for 15 s answers the reader that waited for it', async ({ rig }) => {
    const worker = await workerProcess(rig, { key: spec });
    const read = rig.reader().get(ranking);

    await (await worker.loads.next()).resolve('slow', { blockMs: 15_000 });

    expect(await read).toBe('slow');
    expect(worker.loads.all).toHaveLength(1);
  });

  test('that resumes after another has written cannot overwrite', async ({ rig }) => {
    const { a, loadOfA, loadOfB, reader, read } = await takeOver(rig);
    loadOfB.resolve('B');
    expect(await read).toBe('B');

    a.child.resume();
    await loadOfA.resolve('A');
    await a.child.close();

    expect(await reader.get(ranking)).toBe('B');
  });

  test.for(['resolve', 'reject'] as const)(
    "that resumes to %s its load cannot free or use another's lease",
    async (settle, { rig }) => {
      const { a, loadOfA, loadOfB, loadsOfB, read } = await takeOver(rig);

      a.child.resume();
      await loadOfA[settle]('A');
      await a.child.close();

      expect(await leases(rig)).toHaveLength(1);
      expect(await entryNames(rig)).toEqual([]);
      loadOfB.resolve('B');
      expect(await read).toBe('B');
      expect(loadsOfB.all).toHaveLength(1);
    },
  );

  test('that is killed mid-load is replaced within ten seconds', async ({ rig }) => {
    const doomed = await workerProcess(rig, { key: spec });
    const read = rig.reader().get(ranking);
    await doomed.loads.next();
    const { handler, loads } = heldHandler(ranking);
    await rig.worker([handler]);

    await doomed.child.kill();
    const killedAt = performance.now();
    (await loads.next()).resolve('second try');

    expect(performance.now() - killedAt).toBeLessThan(RECOVERY_MS);
    expect(await read).toBe('second try');
  });

  test('keeps its lease through a load that outlasts two lease terms', async ({ rig }) => {
    const { handler, loads } = heldHandler(ranking, { timeout: '1m' });
    await Promise.all([rig.worker([handler]), rig.worker([handler])]);
    const reader = rig.reader();
    const read = reader.get(ranking);
    const load = await loads.next();

    await expect(reader.get(ranking, undefined, { wait: '11s' })).rejects.toMatchObject({
      code: 'WAIT_TIMEOUT',
    });
    load.resolve('patient');

    expect(await read).toBe('patient');
    expect(loads.all).toHaveLength(1);
  });
});
