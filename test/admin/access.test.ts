import type { AddressInfo } from 'node:net';
import { expect } from 'vitest';
import { buildApp } from '../../src/admin/http/app.js';
import { BODY_LIMIT } from '../../src/admin/http/failures.js';
import { refusalOf } from '../../src/admin/http/guard.js';
import type { AdminSettings } from '../../src/admin/http/options.js';
import { test } from '../support/fixture.js';
import type { Rig } from '../support/rig.js';
import { type Sent, send, serve, startShop, TOKEN } from './shop.js';

interface Route {
  method: string;
  url: string;
}

const OPEN = ['/healthz', '/readyz', '/metrics'];
const bearer = { authorization: `Bearer ${TOKEN}` };
const basic = (password: string) => ({ authorization: `Basic ${btoa(`anyone:${password}`)}` });

/** A server, and every route that it has registered: Bull Board's too, whatever its version adds. */
async function start(rig: Rig, settings: Partial<AdminSettings> = {}) {
  const { worker } = await startShop(rig);
  const app = buildApp(worker, { readOnly: false, basePath: '', ...settings }, 'own port');
  rig.onClose(() => app.close());
  const routes: Route[] = [];
  app.addHook('onRoute', ({ method, url }) => {
    for (const each of [method].flat()) routes.push({ method: each, url: url.replace(/:\w+\??|\*/g, 'x') });
  });
  await app.listen({ host: '127.0.0.1', port: 0 });
  const origin = `http://127.0.0.1:${(app.server.address() as AddressInfo).port}`;
  const guarded = routes.filter(({ url }) => !OPEN.includes(url));
  const changes = guarded.filter(({ method }) => method !== 'GET' && method !== 'HEAD');
  expect(changes.map(({ url }) => url)).toEqual(
    expect.arrayContaining(['/api/invalidate', '/queues/api/queues/x/pause']),
  );

  /** The routes that do not answer with this status. */
  async function otherThan(status: number, some: Route[], sent: Sent = {}): Promise<string[]> {
    const others: string[] = [];
    for (const { method, url } of some) {
      const answer = await send(origin + url, { ...sent, method });
      if (answer.status !== status) others.push(`${method} ${url}: ${answer.status}`);
    }
    return others;
  }
  return { app, origin, guarded, changes, otherThan };
}

test('with a token, every route but health and metrics needs it', async ({ rig }) => {
  const { origin, guarded, otherThan } = await start(rig, { token: TOKEN });
  const wrong = [
    {},
    { authorization: `Bearer ${TOKEN}x` },
    { authorization: 'Bearer' },
    basic(''),
    basic('a'),
  ];
  for (const headers of wrong) expect(await otherThan(401, guarded, { headers })).toEqual([]);
  for (const path of ['/unknown', '/%61pi/overview', '//api/overview', '/metrics/x']) {
    expect(await send(origin + path)).toMatchObject({
      status: 401,
      headers: { 'www-authenticate': expect.stringMatching(/^Basic/) },
    });
  }

  for (const path of OPEN) expect((await send(origin + path)).status).toBe(200);
  for (const headers of [bearer, basic(TOKEN), { ...bearer, host: 'cache.example' }]) {
    for (const path of ['/', '/api/overview', '/queues', '/queues/api/queues']) {
      expect((await send(origin + path, { headers })).status).toBe(200);
    }
  }
});

test('without one, every route but those refuses a foreign Host or a proxy', async ({ rig }) => {
  const { origin, guarded, otherThan } = await start(rig);
  const foreign = [
    { host: 'shop.example' },
    { host: '127.0.0.1.shop.example' },
    { 'x-forwarded-for': '::1' },
    { 'x-real-ip': '::1' },
  ];
  for (const headers of foreign) {
    expect(await otherThan(403, guarded, { headers })).toEqual([]);
    for (const path of OPEN) expect((await send(origin + path, { headers })).status).toBe(200);
  }
});

test('without one, a client on another address gets only health and metrics', async ({ rig }) => {
  const { app, guarded } = await start(rig);
  const status = async ({ method, url }: Route, remoteAddress: string): Promise<number> =>
    (await app.inject({ method: method as 'GET', url, remoteAddress })).statusCode;
  for (const route of guarded) expect(await status(route, '192.0.2.7'), route.url).toBe(403);
  for (const url of OPEN) expect(await status({ method: 'GET', url }, '192.0.2.7')).toBe(200);
  expect(await status({ method: 'GET', url: '/' }, '::ffff:127.0.0.1')).toBe(200);
});

test('a client on loopback needs a token if the server listens beyond it, or nginx is between', async () => {
  const request = {
    method: 'GET',
    headers: { host: 'localhost', ...bearer },
    socket: { remoteAddress: '127.0.0.1' },
  };
  const code = async (httpVersion: string, listening: string, token?: string) =>
    (await refusalOf({ readOnly: false, token }, { ...request, httpVersion } as never, [listening]))?.code;
  expect(await code('1.1', '127.0.0.1')).toBeUndefined();
  expect(await code('1.1', '0.0.0.0')).toBe('TOKEN_NOT_SET');
  expect(await code('1.0', '127.0.0.1')).toBe('TOKEN_NOT_SET');
  expect(await code('1.0', '0.0.0.0', TOKEN)).toBeUndefined();
});

test.for([undefined, TOKEN])('every route refuses a foreign Origin (token: %s)', async (token, { rig }) => {
  const { guarded, otherThan } = await start(rig, { token });
  for (const foreign of [
    { origin: 'https://shop.example' },
    { origin: 'null' },
    { 'sec-fetch-site': 'same-site' },
  ]) {
    expect(await otherThan(403, guarded, { headers: { ...bearer, ...foreign } })).toEqual([]);
  }
});

test('its own page works behind a TLS proxy, and so does a link to it', async ({ rig }) => {
  const url = await serve(rig, (await startShop(rig)).worker, { token: TOKEN });
  const change = async (headers: Record<string, string>) =>
    (await send(`${url}api/invalidate`, { body: { tag: 'items' }, headers: { ...bearer, ...headers } }))
      .status;
  const link = { 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'document' };

  expect(await change({ host: 'cache.example', origin: 'https://cache.example' })).toBe(200);
  expect(await change({ origin: 'https://cache.example', 'sec-fetch-site': 'same-origin' })).toBe(200);
  expect(await change({ host: 'cache.example', origin: 'https://shop.example' })).toBe(403);
  expect(await change(link)).toBe(403);
  expect((await send(url, { headers: { ...bearer, ...link } })).status).toBe(200);
});

test('read-only mode refuses every change', async ({ rig }) => {
  const { origin, changes, otherThan } = await start(rig, { readOnly: true });
  expect(await otherThan(403, changes)).toEqual([]);
  expect((await send(`${origin}/queues/api/queues`)).json.queues).toMatchObject([{ readOnlyMode: true }]);
  expect((await send(`${origin}/api/entry?key=item:a`)).json.value).toBe(1);
});

test('every change refuses an oversized body, with or without a length', async ({ rig }) => {
  const { changes, otherThan } = await start(rig);
  const body = { key: 'x'.repeat(BODY_LIMIT) };
  const length = { 'content-length': `${JSON.stringify(body).length}` };
  expect(await otherThan(413, changes, { body, headers: length })).toEqual([]);
  expect(await otherThan(413, changes, { body, headers: { 'transfer-encoding': 'chunked' } })).toEqual([]);
});
