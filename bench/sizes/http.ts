import { ok } from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Sheet } from './sheet.js';

/** Longer than the server shares an answer for, so that each call does the work. */
const SHARED_MS = 550;

interface Route {
  readonly path: string;
  readonly body?: object;
  /** What the answer must contain. */
  readonly expect: string;
  readonly shared?: boolean;
}

/** `last` is the text before the colon in the last pattern. */
export async function timeRoutes(sheet: Sheet, url: string, last: string): Promise<void> {
  const key = `${last}:1`;
  const routes: Route[] = [
    { path: 'healthz', expect: '"live":true' },
    { path: 'readyz', expect: '"ready":true' },
    { path: 'metrics', expect: `pattern="${last}:{id}"`, shared: true },
    { path: '', expect: '<html' },
    { path: 'api/overview', expect: `"${last}:{id}"`, shared: true },
    { path: `api/entry?key=${key}`, expect: '"value":"1"' },
    { path: 'api/refresh', body: { key }, expect: key },
    { path: 'api/invalidate', body: { key }, expect: key },
    { path: 'queues', expect: '<html' },
    { path: 'queues/api/queues', expect: last },
  ];
  for (const { path, body, expect, shared } of routes) {
    const post = {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
    };
    await sheet.time(`${body ? 'POST' : 'GET'} /${path.split('?')[0]}`, {
      prepare: () => sleep(shared ? SHARED_MS : 0),
      call: async () => (await fetch(url + path, body && post)).text(),
      check: (text) => ok(text.includes(expect), `/${path} answered ${text.slice(0, 500)}`),
    });
  }
}
