import { execFile } from 'node:child_process';
import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { startRedis } from '../../../scripts/redis-server.js';
import { root, run } from '../../../scripts/run.mjs';
import { forewarm } from '../../cli/cli-process.js';
import { greetingEntry } from '../../cli/greeting.js';
import { folderWith } from '../../cli/project.js';
import { pack } from './pack.js';

// Not `run`, whose PATH would lend this checkout's tools to the installation.
const exec = promisify(execFile);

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

const read = `
  const cache = createReader({ redis: process.argv[2], prefix: process.argv[3] });
  cache.get(defineKey('greeting:{name}', { ttl: '1m' }), { name: 'Ada' })
    .then(console.log)
    .finally(() => cache.close());`;

const application = {
  'package.json': '{ "private": true }',
  'esm/package.json': '{ "type": "module" }',
  'esm/jobs/index.ts': greetingEntry(),
  'esm/read.js': `import { createReader, defineKey } from 'forewarm';${read}`,
  'commonjs/package.json': '{ "type": "commonjs" }',
  'commonjs/jobs/index.ts': greetingEntry(),
  'commonjs/read.js': `const { createReader, defineKey } = require('forewarm');${read}`,
};

test.each([
  ['npm pack', pack],
  ['a git URL', gitUrl],
])(
  'installed from %s, a reader and a worker serve a key from ESM and CommonJS',
  { timeout: 180_000 },
  async (_name, source) => {
    const dir = folderWith(application);
    await exec('npm', ['install', '--no-audit', '--no-fund', '--prefer-offline', source()], { cwd: dir });
    const redis = await startRedis();
    onTestFinished(redis.stop);

    for (const format of ['esm', 'commonjs']) {
      const cwd = join(dir, format);
      const worker = forewarm(['worker', '--port', '0', '--prefix', format], {
        bin: join(dir, 'node_modules/.bin/forewarm'),
        cwd,
        env: { REDIS_URL: redis.url },
      });
      const board = await worker.board();
      for (const path of ['/queues', '/', '/page.js'])
        expect((await fetch(new URL(path, board))).status).toBe(200);

      const output = await exec(process.execPath, ['read.js', redis.url, format], { cwd });
      expect(output).toEqual({ stdout: 'Hello, Ada\n', stderr: '' });

      worker.kill('SIGTERM');
      expect(await worker.exit).toMatchObject({ code: 0, stderr: '' });
    }
  },
);
