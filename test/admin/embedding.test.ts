import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { createAdmin } from 'forewarm/admin';
import { expect } from 'vitest';
import { root } from '../../scripts/run.mjs';
import { folderWith } from '../cli/project.js';
import { test } from '../support/fixture.js';
import { send, startShop } from './shop.js';

test("mounts under a base path in a program's own server", async ({ rig }) => {
  const admin = await createAdmin((await startShop(rig)).worker, { basePath: '/admin/cache/' });
  rig.onClose(admin.close);
  const server = createServer(admin.handle).listen(0, '127.0.0.1');
  rig.onClose(() => once(server.close(), 'close'));
  await once(server, 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/admin/cache`;

  expect(await send(url)).toMatchObject({ status: 302, headers: { location: '/admin/cache/' } });
  expect((await send(`${url}/`)).headers['content-security-policy']).toContain("default-src 'none'");
  expect((await send(`${url}/queues`)).content).toContain('<base href="/admin/cache/queues/"');
  expect((await send(`${url}/api/refresh`, { body: { key: 'item:a' } })).status).toBe(202);
  expect((await send(`${url}/`, { headers: { host: 'shop.example' } })).status).toBe(403);
});

test('a bundle serves the page with no files beside it', async ({ rig }) => {
  const contents = `
    const { defineKey } = require('./dist/index.js');
    const { createWorker, defineHandler } = require('./dist/worker.js');
    const handlers = [defineHandler(defineKey('a', { ttl: '1m' }), { load: () => 1 })];
    const worker = createWorker({ ...${JSON.stringify(rig.connection)}, handlers });
    require('./dist/admin.js').serveAdmin(worker, { port: 0 }).then(async ({ url, close }) => {
      for (const path of ['page.js', 'queues']) console.log(await (await fetch(url + path)).text());
      await close();
    });`;
  const outfile = join(folderWith({}), 'bundle.cjs');
  await build({ stdin: { contents, resolveDir: root }, bundle: true, platform: 'node', outfile });

  const { stdout } = await promisify(execFile)(process.execPath, [outfile], { env: {} });
  expect(stdout).toContain('uplot');
  expect(stdout).toContain('Keep @bull-board/* out of the bundle');
});
