import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { buffer, json, text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { type AdminOptions, createAdmin } from 'forewarm/admin';
import { defineHandler, type Worker } from 'forewarm/worker';
import { expect } from 'vitest';
import { root } from '../../scripts/run.mjs';
import { BODY_LIMIT } from '../../src/admin/http/failures.js';
import { folderWith } from '../cli/project.js';
import { test } from '../support/fixture.js';
import type { Rig } from '../support/rig.js';
import { item, send, startShop, TOKEN } from './shop.js';

const EVERYONE = { authorize: () => true };

/** Mounts the routes in a server that runs `middleware` first, and gives their address. */
async function mount(
  rig: Rig,
  access: AdminOptions,
  {
    worker,
    middleware,
  }: { worker?: Worker; middleware?: (request: IncomingMessage) => Promise<unknown> } = {},
): Promise<string> {
  const admin = await createAdmin(worker ?? (await startShop(rig)).worker, {
    basePath: '/admin/cache/',
    ...access,
  });
  rig.onClose(admin.close);
  const server = createServer(async (request, response) => {
    await middleware?.(request);
    admin.handle(request, response);
  }).listen(0, '127.0.0.1');
  rig.onClose(() => once(server.close(), 'close'));
  await once(server, 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/admin/cache`;
}

test("mounts under a base path in a program's own server", async ({ rig }) => {
  const url = await mount(rig, EVERYONE);
  expect(await send(url)).toMatchObject({ status: 302, headers: { location: '/admin/cache/' } });
  expect((await send(`${url}/`)).headers['content-security-policy']).toContain("default-src 'none'");
  expect((await send(`${url}/queues`)).content).toContain('<base href="/admin/cache/queues/"');
  expect((await send(`${url}/api/refresh`, { body: { key: 'item:a' } })).status).toBe(202);
  expect((await send(`${url}/`, { headers: { origin: 'https://other.example' } })).status).toBe(403);
});

test('cannot be mounted without a token or a check of the application', async ({ rig }) => {
  const { worker } = await startShop(rig);
  await expect(createAdmin(worker, { token: undefined })).rejects.toThrow(/a token, or an authorize/);
});

test('mounted, either the token or the application admits a request, for metrics too', async ({ rig }) => {
  const verdicts: Record<string, () => unknown> = {
    staff: () => true,
    guest: () => false,
    truthy: () => new Error('not logged in'),
    broken: () => Promise.reject(new Error('no session store')),
  };
  const authorize = async ({ headers }: IncomingMessage) =>
    verdicts[headers.cookie ?? 'guest']?.() as boolean;
  const [alone, both] = [await mount(rig, { authorize }), await mount(rig, { authorize, token: TOKEN })];
  const status = async (url: string, headers = {}) => (await send(url, { headers })).status;

  for (const path of ['/', '/metrics', '/api/entry?key=item:a', '/queues/api/queues']) {
    const statuses = Object.keys(verdicts).map((cookie) => status(alone + path, { cookie }));
    expect(await Promise.all(statuses), path).toEqual([200, 403, 403, 500]);
    expect(await status(both + path)).toBe(401);
    expect(await status(both + path, { cookie: 'staff' })).toBe(200);
    expect(await status(both + path, { authorization: `Bearer ${TOKEN}` })).toBe(200);
  }
});

test('mounted, health is open but gives no reason', async ({ rig }) => {
  const worker = rig.unstartedWorker([defineHandler(item, { load: () => 1 })]);
  const url = await mount(rig, { token: TOKEN }, { worker });
  expect((await send(`${url}/readyz`)).json).toEqual({ live: true, ready: false });
});

test.for(Object.entries({ json, text, buffer }))(
  'takes a request as Express leaves it, with its path cut and its body read as %s',
  async ([, parse], { rig }) => {
    const url = await mount(rig, EVERYONE, {
      middleware: async (request) =>
        Object.assign(request, {
          originalUrl: request.url,
          url: '/api/invalidate',
          body: await parse(request),
        }),
    });
    const headers = { 'transfer-encoding': 'chunked' };
    expect((await send(`${url}/api/invalidate`, { body: '{ "tag": "café" }' })).json).toMatchObject({
      tag: 'café',
    });
    expect(
      (await send(`${url}/api/invalidate`, { body: { tag: 'x'.repeat(BODY_LIMIT) }, headers })).status,
    ).toBe(413);
  },
);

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

  const { stdout } = await promisify(execFile)(process.execPath, [outfile], {
    env: {},
    cwd: dirname(outfile),
  });
  expect(stdout).toContain('uplot');
  expect(stdout).toContain('Install @bull-board/ui');
});
