import { expect, test } from 'vitest';
import { version } from '../../src/generated/version.js';
import { forewarm } from './cli-process.js';
import { greetingEntry } from './greeting.js';
import { projectWith } from './project.js';

test.each([
  ['--version', version],
  ['--help', 'worker [options] [entry]'],
  ['worker --help', 'REDIS_URL'],
])('forewarm %s prints and succeeds', async (args, text) => {
  expect(await forewarm(args.split(' ')).exit).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(text),
  });
});

test.each<[string, string[], Record<string, string>]>([
  ['Usage: forewarm', [], {}],
  ["unknown command 'wroker'", ['wroker'], {}],
  ["unknown option '--prot'", ['worker', '--prot', '1'], {}],
  ['A port is a whole number', ['worker', '--port', '70000'], {}],
  ['Found no file jobs/index.ts or jobs/index.js', ['worker'], {}],
  ['Found no file other.ts', ['worker', 'other.ts'], { 'jobs/index.ts': greetingEntry() }],
  ['jobs/index.ts exports no worker', ['worker'], { 'jobs/index.ts': 'export const handlers = [];' }],
  ['concurency', ['worker'], { 'jobs/index.ts': greetingEntry({ options: 'concurency: 2' }) }],
  ['Set REDIS_URL or pass --redis', ['worker'], { 'jobs/index.ts': greetingEntry() }],
])('exits with 2 and says: %s', async (text, args, files) => {
  const { exit } = forewarm(args, { cwd: projectWith(files) });
  expect(await exit).toMatchObject({ code: 2, stderr: expect.stringContaining(text) });
});

test('exits with 1 and shows where an entry threw', async () => {
  const cwd = projectWith({ 'jobs/index.ts': "throw new Error('no database');" });
  expect(await forewarm(['worker'], { cwd }).exit).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/no database.*jobs\/index\.ts:1/s),
  });
});
