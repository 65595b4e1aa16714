import { execFile, spawnSync } from 'node:child_process';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import { root } from '../../../scripts/run.mjs';
import { type CliProcess, forewarm } from '../../cli/cli-process.js';
import { projectWith } from '../../cli/project.js';
import { test } from '../../support/fixture.js';
import { blocksOf, examplesOf, PAGES } from './examples.js';

function projectWithLibraries(files: Record<string, string>): string {
  const dir = projectWith(files);
  for (const name of ['zod', 'tsx', '@types', 'bullmq-otel']) {
    symlinkSync(join(root, 'node_modules', name), join(dir, 'node_modules', name));
  }
  return dir;
}

function runScript(
  args: string[],
  cwd: string,
  env: Record<string, string> = {},
): Promise<{ stdout: string }> {
  return promisify(execFile)(process.execPath, ['--import', 'tsx', ...args], { cwd, env, timeout: 25_000 });
}

test('every example type-checks against the built package', () => {
  const examples = PAGES.flatMap((page) =>
    Object.entries(examplesOf(page)).map(([name, code]) => [`${page}/${name}`, code]),
  );
  const dir = projectWithLibraries({
    ...Object.fromEntries(examples),
    'tsconfig.json': JSON.stringify({ extends: join(root, 'tsconfig.json'), include: ['**/*.ts'] }),
  });
  const { status, stdout } = spawnSync(join(root, 'node_modules/.bin/tsc'), { cwd: dir, encoding: 'utf8' });
  expect(status, stdout).toBe(0);
});

test("the README's example prints what it says", async ({ filePort }) => {
  const examples = examplesOf('README.md');
  const cwd = projectWithLibraries(examples);
  const env = { REDIS_URL: `redis://127.0.0.1:${filePort}` };
  await forewarm(['worker', '--port', '0'], { cwd, env }).board();

  const { stdout } = await runScript(['app.ts'], cwd, env);
  expect(stdout.trim()).toBe(/console\.log.* \/\/ (.*)/.exec(examples['app.ts'] ?? '')?.[1]);
});

test("the test reader's example passes without a Redis", async () => {
  const code =
    Object.values(examplesOf('docs/recipes.md')).find((text) => text.includes('forewarm/testing')) ?? '';
  expect(code).toContain('assert');
  await runScript(['example.ts'], projectWithLibraries({ 'example.ts': code }));
});

test('each command of the guide prints what the guide says', async ({ filePort }) => {
  const cwd = projectWithLibraries({});
  // A database apart from the README's example, which has the same pattern.
  const env = { REDIS_URL: `redis://127.0.0.1:${filePort}/1` };
  let worker: CliProcess | undefined;
  const ran: string[] = [];

  async function run(program: string, args: string[]): Promise<string> {
    if (program === 'tsx') return (await runScript(args, cwd, env)).stdout;
    if (args[0] !== 'worker') return (await forewarm(args, { cwd, env }).exit).stdout;
    worker?.kill('SIGINT');
    await worker?.exit;
    worker = forewarm([...args, '--port', '0'], { cwd, env });
    await worker.board();
    return '';
  }

  for (const { code, file } of blocksOf('docs/guide.md')) {
    if (file !== undefined) {
      mkdirSync(dirname(join(cwd, file)), { recursive: true });
      writeFileSync(join(cwd, file), code);
    }
    for (const [, program = '', args = '', printed = ''] of code.matchAll(
      /^npx (\w+) (.*)\n((?:# .*\n)*)/gm,
    )) {
      expect(await run(program, args.split(' ')), args).toBe(printed.replace(/^# /gm, ''));
      ran.push(args);
    }
  }
  expect(ran).toContain('from-memory.ts');
}, 60_000);
