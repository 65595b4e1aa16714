import { ok } from 'node:assert';
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { range } from '../harness/plans.js';
import type { Sheet } from './sheet.js';

const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const ENTRY = fileURLToPath(new URL('entry.ts', import.meta.url));

/** Each command is a new process, timed from its start to its exit. */
export async function timeCommands(sheet: Sheet, patterns: number, last: string): Promise<void> {
  // Nothing is inherited, or a variable of the shell could point a command at another Redis.
  const env = { REDIS_URL: sheet.redisUrl, PATTERNS: `${patterns}` };
  const launch = (args: string[]) =>
    promisify(execFile)(process.execPath, [CLI, ...args], { env, timeout: 30_000 });
  const time = (label: string, expect: string, run: () => Promise<{ stdout: string }>) =>
    sheet.time(`forewarm ${label}`, {
      samples: 1,
      call: run,
      check: ({ stdout }) => ok(stdout.includes(expect), `${label} printed ${stdout.slice(0, 500)}`),
    });
  const withKeys = (...args: string[]) => launch([...args, '--json', '--entry', ENTRY]);

  await time('--help', 'Usage', () => launch(['--help']));
  await time('status', `${last}:{id}`, () => launch(['status']));
  await time('top', ':0', () => launch(['top']));
  await time('doctor', `${last}:{id}`, () => launch(['doctor']));
  const key = `${last}:0`;
  for (const command of ['inspect', 'get', 'refresh', 'invalidate']) {
    await time(command, key, () => withKeys(command, key));
  }
  const keys = range(5 * patterns).map((id) => `p${id % patterns}:new-${id}`);
  await time('warm, 100 keys', `"loaded":${keys.length}`, () => {
    const running = withKeys('warm');
    running.child.stdin?.end(keys.join('\n'));
    return running;
  });
  await time('invalidate --all', last, () => withKeys('invalidate', '--all', `${last}:{id}`));
  await time('invalidate --tag', 'all', () => launch(['invalidate', '--tag', 'all']));
  await time('worker, up and down', 'worker stopped', () => {
    const running = launch(['worker', ENTRY, '--port', '0']);
    running.child.stdout?.on(
      'data',
      (text: string) => text.includes('worker started') && running.child.kill(),
    );
    return running;
  });
}
