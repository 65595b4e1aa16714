import { execFile, spawnSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import { root } from '../../../scripts/run.mjs';
import { forewarm } from '../../cli/cli-process.js';
import { projectWith } from '../../cli/project.js';
import { test } from '../../support/fixture.js';
import { examplesOf, PAGES } from './examples.js';

function projectWithLibraries(files: Record<string, string>): string {
  const dir = projectWith(files);
  for (const name of ['zod', 'tsx', '@types', 'bullmq-otel']) {
    symlinkSync(join(root, 'node_modules', name), join(dir, 'node_modules', name));
  }
  return dir;
}

function runScript(file: string, cwd: string, env: Record<string, string> = {}): Promise<{ stdout: string }> {
  return promisify(execFile)(process.execPath, ['--import', 'tsx', file], { cwd, env, timeout: 25_000 });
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

  const { stdout } = await runScript('app.ts', cwd, env);
  expect(stdout.trim()).toBe(/console\.log.* \/\/ (.*)/.exec(examples['app.ts'] ?? '')?.[1]);
});

test("the testing page's example passes without a Redis", async () => {
  const [code = ''] = Object.values(examplesOf('docs/testing.md'));
  expect(code).toContain('assert');
  await runScript('example.ts', projectWithLibraries({ 'example.ts': code }));
});
