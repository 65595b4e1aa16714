import { cp, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { defineKey } from 'forewarm';
import { expect } from 'vitest';
import { entryNames } from '../support/entries.js';
import { eventually } from '../support/eventually.js';
import { test } from '../support/fixture.js';
import { heldHandler } from '../support/held-handler.js';
import { extraRedis } from '../support/servers.js';

const film = defineKey('film:{id}', { ttl: '10m', tags: ({ id }) => [`film:${id}`] });
const ranking = defineKey('ranking', { ttl: '10m' });
const one = { id: '1' };

test('after queueRedis is wiped, invalidateTag still removes the value, and spares untagged keys', async ({
  rig,
}) => {
  const queues = await extraRedis(rig);
  const reader = rig.reader({ queueRedis: queues.url });
  await reader.invalidateTag('film:1');
  await Promise.all([reader.set(film, one, 'old'), reader.set(ranking, undefined, 'kept')]);
  await queues.client.flushall();

  await reader.invalidateTag('film:1');

  expect(await reader.getEntry(film, one, { wait: 0 })).toMatchObject({ status: 'miss' });
  expect(await reader.get(ranking)).toBe('kept');
});

test('a load that began before queueRedis was wiped is not stored', async ({ rig }) => {
  const queues = await extraRedis(rig);
  const { handler, loads } = heldHandler(film);
  await rig.worker([handler], { queueRedis: queues.url });
  const reader = rig.reader({ queueRedis: queues.url });
  await reader.refresh(film, one);
  const load = await loads.next();
  await reader.invalidateTag('film:1');

  await queues.client.flushall();
  load.resolve('old');

  expect(await rig.events.next((event) => event.type === 'load')).toMatchObject({ outcome: 'discarded' });
  expect(await entryNames(rig)).toEqual([]);
});

test('after queueRedis restarts from a snapshot, invalidateTag removes a value that is newer than it', async ({
  rig,
}) => {
  const queues = await extraRedis(rig);
  const reader = rig.reader({ queueRedis: queues.url });
  await reader.invalidateTag('film:1');
  await queues.client.save();
  await reader.set(film, one, 'old');
  const dir = await mkdtemp(join(tmpdir(), 'forewarm-snapshot-'));
  rig.onClose(() => rm(dir, { recursive: true }));
  await cp(queues.dir, dir, { recursive: true });
  await queues.stop();
  const restarted = await extraRedis(rig, { port: queues.port, args: ['--dir', dir] });
  expect(await restarted.client.dbsize()).toBeGreaterThan(0);

  await eventually(() => reader.invalidateTag('film:1'));

  expect(await entryNames(rig)).toEqual([]);
});
