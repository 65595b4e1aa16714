import { execFile } from 'node:child_process';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { z } from 'zod';
import { root } from '../../scripts/run.mjs';
import { eventually } from '../support/eventually.js';
import { test } from '../support/fixture.js';
import { item, note, operatorOf } from './shop.js';

test('get, inspect and refresh reach the entry that the application reads', async ({ rig }) => {
  let calls = 0n;
  await rig.worker([defineHandler(item, { load: () => ({ calls: ++calls, sizes: new Set(['S']) }) })]);
  const { run, json } = operatorOf(rig);

  expect(await json('get', 'item:7')).toMatchObject({
    status: 'fresh',
    waited: true,
    value: { calls: { $type: 'BigInt', value: '1' }, sizes: { $type: 'Set', value: ['S'] } },
  });
  const [inspected, refreshed] = await Promise.all([run(['inspect', 'item:7']), run(['refresh', 'item:7'])]);
  expect(inspected.stdout).toMatch(/State +fresh\nAge .*\nExpires +in \d+m/);
  expect(refreshed).toMatchObject({ code: 0, stderr: '' });
  const reader = rig.reader();
  await eventually(async () => expect(await reader.get(item, { id: '7' })).toMatchObject({ calls: 2n }));
});

test.for([
  [['item:1'], [undefined, 'two', 'three']],
  [
    ['--tag', 'items'],
    [undefined, undefined, 'three'],
  ],
  [
    ['--all', 'note:{title}'],
    ['one', 'two', undefined],
  ],
] as const)('invalidate %j removes that and no more', async ([args, left], { rig }) => {
  await rig.worker([item, note].map((key) => defineHandler(key, { load: () => null })));
  const reader = rig.reader();
  await reader.set(item, { id: '1' }, 'one');
  await reader.set(item, { id: '2' }, 'two');
  await reader.set(note, { title: '3' }, 'three');

  expect(await operatorOf(rig).run(['invalidate', ...args])).toMatchObject({ code: 0, stderr: '' });
  const items = await reader.getMany(item, [{ id: '1' }, { id: '2' }]);
  expect([...items, await reader.get(note, { title: '3' })]).toEqual(left);
});

test.for(['item:1', '--tag items', '--all item:{id}'])(
  'invalidate %s warns where there is no fleet, as under a wrong prefix',
  async (args, { rig }) => {
    expect(await operatorOf(rig).run(['invalidate', ...args.split(' ')])).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('Check --redis'),
    });
  },
);

test('--params takes what JSON lacks, in the form that get, top and inspect print', async ({ rig }) => {
  const report = defineKey('report', { ttl: '1m', params: z.object({ since: z.date() }) });
  await rig.reader().set(report, { since: new Date(0) }, 'value');
  const entry = `
    import { defineKey } from 'forewarm';
    import { defineHandler } from 'forewarm/worker';
    import { z } from ${JSON.stringify(createRequire(import.meta.url).resolve('zod'))};
    const report = defineKey('report', { ttl: '1m', params: z.object({ since: z.date() }) });
    export default { handlers: [defineHandler(report, { load: () => null })] };
  `;
  const params = JSON.stringify({ since: { $type: 'Date', value: new Date(0) } });
  const { json, run } = operatorOf(rig, { 'jobs/index.js': entry });
  expect(await json('get', 'report', '--params', params)).toMatchObject({ value: 'value' });
  const { stdout: top } = await run(['top']);
  expect(top).toContain(params);
  expect((await run(['inspect', `${/report#\S+/.exec(top)}`])).stdout).toContain(params);
});

test.for([
  ['invalidate item:1 --tag items', 'only one of'],
  ['get item:1 --params [1]', 'Give a JSON object'],
  ['warm --params {', 'Give a JSON object'],
  ['get item:1 --entry package.json/x', 'Found no file'],
  ['inspect item:1 --key-version 2', 'matches no pattern as v2. There are: item:{id} v1'],
])('%s is bad usage', async ([args = '', text = ''], { rig }) => {
  expect(await operatorOf(rig).run(args.split(' '))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(text),
  });
});

test('a long value arrives whole through a pipe, and a pipe that closes early is no error', async ({
  rig,
}) => {
  const value = 'x'.repeat(2_000_000);
  await rig.reader().set(item, { id: 'long' }, value);
  const { cwd, env, json } = operatorOf(rig);
  const [whole, cut] = await Promise.all([
    json('get', 'item:long'),
    promisify(execFile)(
      'sh',
      ['-c', '{ "$0" get item:long; echo "exit $?" >&2; } | head -c 3', join(root, 'dist/cli/main.js')],
      {
        cwd,
        env: { ...env, PATH: process.env.PATH },
      },
    ),
  ]);
  expect(whole.value).toHaveLength(value.length);
  expect(cut).toEqual({ stdout: "'xx", stderr: 'exit 0\n' });
});
