import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { patternReports } from '../../src/admin/fleet/patterns.js';
import { topKeys } from '../../src/admin/fleet/top.js';
import { stateKey } from '../../src/redis/names.js';
import { openOperator } from '../admin/shop.js';
import { eventually } from '../support/eventually.js';
import { test } from '../support/fixture.js';
import { gate } from '../support/gate.js';
import { extraRedis } from '../support/servers.js';
import { forewarm } from './cli-process.js';
import { greetingEntry } from './greeting.js';
import { item, note, operatorOf } from './shop.js';

test('status and top agree with what the origin counted, and keep escapes as text', async ({ rig }) => {
  const [started, release] = [gate(), gate()];
  let calls = 0;
  const load = async ({ id }: { id: string }): Promise<string> => {
    calls++;
    if (id === 'twice') {
      started.open();
      await release.opened;
    }
    return id;
  };
  await rig.worker([
    defineHandler(item, { load, schedule: { cron: '0 0 1 1 *', params: [] } }),
    defineHandler(note, {
      load: () => Promise.reject(new Error('\u001b[2J\u009bgone')),
      backoff: { min: '1m', max: '1m' },
    }),
  ]);
  const reader = rig.reader();
  await Promise.all([1, 2, 3, 4, 5].map(() => reader.get(item, { id: 'crowded' })));
  for (let read = 0; read < 14; read++) await reader.get(item, { id: 'crowded' });
  const twice = reader.get(item, { id: 'twice' });
  await started.opened;
  await reader.invalidate(item, { id: 'twice' });
  release.open();
  await twice;
  await reader.get(item, { id: 'twice' });
  await expect(reader.get(note, { title: '\u001b[31m' })).rejects.toThrow('gone');
  await reader.close();
  const operator = openOperator(rig);
  await eventually(async () => {
    expect(await patternReports(operator)).toMatchObject([{ totals: { calls } }, { totals: { failed: 1 } }]);
    for (const board of ['repeats', 'failures'] as const)
      expect(await topKeys(operator, board, 1)).toHaveLength(1);
  });

  const { run, json } = operatorOf(rig, {});
  const [status, misses, repeats, failures] = await Promise.all([
    run(['status']),
    json('top', '--by', 'misses', '--limit', '1'),
    json('top', '--by', 'repeats'),
    run(['top', '--by', 'failures']),
  ]);
  expect(status.stdout).toMatch(
    new RegExp(`item:\\{id\\} +1 +21 +\\d+\\.\\d% +0\\.0% +0 +0 +${calls} +${calls} +\\S+ +\\S+ +0 +1\n`),
  );
  expect(status.stdout).toMatch(/0 0 1 1 \* +UTC +\d+-01-01T00:00:00Z \(in /);
  expect(status.stdout).toContain('Fresh entries: 2.');
  expect(misses).toMatchObject([{ key: 'item:crowded', status: 'fresh' }]);
  expect(repeats).toMatchObject([{ key: 'item:twice' }]);
  expect(failures.stdout).toMatch(/note:%1B\[31m .*\\u001b\[2J\\u009bgone/);
});

test('top and inspect tell a lapsed lease from a running load', async ({ rig }) => {
  const reader = rig.reader();
  await reader.getEntry(item, { id: '1' }, { wait: 0 });
  await reader.close();
  // What a worker that died leaves behind.
  const state = stateKey(openOperator(rig).connections.names.entry(item.pattern, 1, 'item:1'));
  await rig.redis.hset(state, 'until', 1);

  const { run } = operatorOf(rig);
  const [top, inspected] = await Promise.all([run(['top']), run(['inspect', 'item:1'])]);
  expect(top.stdout).toMatch(/item:1 .* missing, lease lapsed/);
  expect(inspected.stdout).toMatch(/Lease +lapsed/);
});

test('doctor names an evicting queue server, and a pattern that nobody serves', async ({ rig }) => {
  const queues = await extraRedis(rig, { args: ['--maxmemory-policy', 'allkeys-lru'] });
  const reader = rig.reader({ queueRedis: queues.url });
  await reader.getEntry(item, { id: '1' }, { wait: 0 });
  await reader.close();

  const { code, stdout } = await operatorOf(rig, {}).run(['doctor', '--queue-redis', queues.url]);
  expect(code).toBe(1);
  expect(stdout.match(/^problem.*/gm)).toEqual([
    expect.stringMatching(`${queues.port} +Eviction policy allkeys-lru`),
    expect.stringContaining('None is running'),
    expect.stringMatching(/item:\{id\} v1 .*No worker serves it/),
  ]);
  expect(stdout).not.toContain(rig.password);
});

test('doctor tells a key that waits at each expiry from a crowd at one cold start', async ({ rig }) => {
  const brief = defineKey('brief', { ttl: '150ms', beta: 0 });
  await rig.worker([brief, item].map((key) => defineHandler(key, { load: () => 'value' })));
  const reader = rig.reader();
  await Promise.all([1, 2, 3, 4, 5].map(() => reader.get(item, { id: 'crowded' })));
  for (let wait = 0; wait < 4; wait++) {
    await eventually(async () => expect((await reader.getEntry(brief)).waited).toBe(true));
  }
  await reader.close();

  const { run } = operatorOf(rig, {});
  await eventually(async () => {
    const { code, stdout } = await run(['doctor']);
    expect(stdout).toMatch(/advice +brief v1 +Reads wait at each expiry.*\n.*refreshAhead/);
    expect(stdout).toMatch(/ok +item:\{id\} v1 .*reads 5, loads 1/);
    expect(code).toBe(0);
  });
});

test('a flag beats the environment, and no password is printed', async ({ rig, filePort }) => {
  const url = `redis://user:hunter2@127.0.0.1:${filePort}`;
  const { run } = operatorOf(rig, {});
  const [refused, mistyped] = await Promise.all([
    run(['status', '--redis', url]),
    run(['top', `--redsi=${url}`]),
  ]);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('REDIS_UNAVAILABLE') });
  expect(mistyped).toMatchObject({ code: 2, stderr: expect.stringContaining('--redsi') });
  expect(refused.stderr + mistyped.stderr).not.toContain('hunter2');
});

test('a worker and status meet on QUEUE_REDIS_URL', async ({ rig }) => {
  const queues = await extraRedis(rig);
  const { cwd, env, json } = operatorOf(rig, { 'jobs/index.js': greetingEntry() });
  const worker = forewarm(['worker', '--port', '0'], { cwd, env: { ...env, QUEUE_REDIS_URL: queues.url } });
  await eventually(async () =>
    expect((await json('status', '--queue-redis', queues.url)).workers).toHaveLength(1),
  );
  worker.kill('SIGTERM');
  expect((await worker.exit).code).toBe(0);
});
