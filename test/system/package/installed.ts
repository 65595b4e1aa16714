import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished } from 'vitest';
import { startRedis } from '../../../scripts/redis-server.js';
import { forewarm } from '../../cli/cli-process.js';
import { greetingEntry } from '../../cli/greeting.js';
import { folderWith } from '../../cli/project.js';

// Not `run`, whose PATH would lend this checkout's tools to the installation.
const exec = promisify(execFile);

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

/** Installs the package, and has a reader and a worker serve a key from ESM and from CommonJS. */
export async function expectToServeOnceInstalled(source: string): Promise<void> {
  const dir = folderWith(application);
  await exec('npm', ['install', '--no-audit', '--no-fund', '--prefer-offline', source], { cwd: dir });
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
}
