import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { root } from '../../../scripts/run.mjs';
import { pack } from './pack.js';

test.each([
  ['publint', ['run', '--strict']],
  ['attw', []],
])('%s passes', { timeout: 90_000 }, (tool, args) => {
  const { status, stdout, stderr } = spawnSync(join(root, 'node_modules/.bin', tool), [...args, pack()]);
  expect(status, `${stdout}${stderr}`).toBe(0);
});

test('the entries that tests import need no require of an ES module, which Jest lacks', () => {
  const program = "for (const entry of ['', '/worker', '/testing']) require('forewarm' + entry)";
  const args = ['--no-experimental-require-module', '--eval', program];
  const { status, stderr } = spawnSync(process.execPath, args, { cwd: root, encoding: 'utf8' });
  expect(status, stderr).toBe(0);
});

test('import and require share one copy, and a reader loads no worker or HTTP code', () => {
  const program = `
    import('forewarm').then(({ createReader }) => console.log(JSON.stringify({
      same: createReader === require('forewarm').createReader,
      files: Object.keys(require.cache),
    })));`;
  const { stdout } = spawnSync(process.execPath, ['--eval', program], { cwd: root, encoding: 'utf8' });
  const { same, files } = JSON.parse(stdout) as { same: boolean; files: string[] };

  expect(same).toBe(true);
  const paths = files.map((file) => file.slice(root.length));
  expect(paths).toContain('dist/index.js');
  expect(paths.filter((path) => /^dist\/(worker|admin|cli)|fastify|bull-board|\/tsx\//.test(path))).toEqual(
    [],
  );
});
