import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect, onTestFinished, vi } from 'vitest';
import { root } from '../../scripts/run.mjs';
import { test } from '../support/fixture.js';
import { heldHandler } from '../support/held-handler.js';
import { ids } from '../support/ids.js';
import { startRelay } from './relay.js';

const item = defineKey('item:{id}', { ttl: '10m', wait: '20s' });

/** Runs a script that never closes its reader, until its process ends. */
async function script(connection: object, body: string): Promise<string> {
  const source = `
    import { createReader, defineKey } from 'forewarm';
    const item = defineKey('item:{id}', { ttl: '10m', wait: '20s', local: true });
    const cache = createReader({ ...${JSON.stringify(connection)}, redisTimeout: '5s', logger: quiet });
    ${body}`;
  const prelude = `import { pino } from 'pino'; const quiet = pino({ level: 'silent' });`;
  const args = ['--input-type=module', '-e', prelude + source];
  return (await promisify(execFile)(process.execPath, args, { cwd: root, timeout: 25_000 })).stdout;
}

test('a reader that is not used dials nothing', async ({ rig }) => {
  const relay = await startRelay(rig, rig.connection.redis);
  await script({ ...rig.connection, redis: relay.url }, '');

  expect(relay.accepted()).toBe(0);
});

test('a reader keeps its script alive while a read waits, and not afterwards', async ({ rig }) => {
  const { handler, loads } = heldHandler(item);
  await rig.worker([handler]);
  const relay = await startRelay(rig, rig.connection.redis);
  const body = `cache.get(item, { id: '1' }).then(console.log)`;
  const output = script({ ...rig.connection, redis: relay.url }, body);

  const load = await loads.next();
  await relay.idleFor(70);
  load.resolve('loaded');

  expect(await output).toBe('loaded\n');
});

test.for(['redis://%', 'redis+cluster://%', 'redis+sentinel://%/primary'])(
  'nor does one that is trying to reconnect: %s',
  async (url, { rig }) => {
    const proxy = await rig.proxy();
    proxy.cut();
    const redis = url.replace('%', new URL(proxy.url).host);
    const body = `cache.get(item, { id: '1' }).catch((error) => console.log(error.code))`;

    expect(await script({ redis }, body)).toBe('REDIS_UNAVAILABLE\n');
  },
);

test('a reader works under fake timers, and after they are restored', async ({ rig }) => {
  await rig.worker([defineHandler(item, { load: ({ id }) => id })]);
  const reader = rig.reader();
  await rig.reader().getMany(item, ids(3));
  onTestFinished(() => void vi.useRealTimers());

  vi.useFakeTimers();
  expect(await reader.getMany(item, ids(3))).toHaveLength(3);
  const begun = [reader.getMany(item, ids(6)), reader.invalidateMany(item, ids(2))];
  await reader.set(item, { id: 'set' }, 'set');
  vi.useRealTimers();

  await Promise.all(begun);
  expect(await Promise.all(['set', 'later'].map((id) => reader.get(item, { id })))).toEqual(['set', 'later']);
});
