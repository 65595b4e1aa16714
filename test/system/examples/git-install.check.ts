import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { test } from 'vitest';
import { root, run } from '../../../scripts/run.mjs';
import { folderWith } from '../../cli/project.js';
import { expectToServeOnceInstalled } from '../package/installed.js';

/** A repository that holds the working tree, so that uncommitted changes are tested too. */
function gitUrl(): string {
  const cwd = folderWith({});
  const files = run('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    stdio: 'pipe',
  });
  for (const file of files.split('\0')) {
    if (file && existsSync(join(root, file))) cpSync(join(root, file), join(cwd, file));
  }
  const identity = [
    '-c',
    'user.name=Test',
    '-c',
    'user.email=test@example.com',
    '-c',
    'commit.gpgsign=false',
  ];
  for (const args of [['init'], ['add', '.'], [...identity, 'commit', '-m', 'Snapshot']]) {
    run('git', args, { cwd, stdio: 'pipe' });
  }
  return `git+${pathToFileURL(cwd)}`;
}

test('installed from a git URL, it serves a key from ESM and CommonJS', () =>
  expectToServeOnceInstalled(gitUrl()));
