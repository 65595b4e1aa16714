import { afterAll, expect, test } from 'vitest';
import { startRedis } from '../../scripts/redis-server.js';
import { send } from '../admin/shop.js';
import { eventually } from '../support/eventually.js';
import { forewarm } from './cli-process.js';
import { greetingEntry, greetingReader } from './greeting.js';
import { projectWith } from './project.js';

interface BoardQueue {
  name: string;
  isPaused: boolean;
  jobs: { name: string; data: unknown }[];
}

const redis = await startRedis();
afterAll(redis.stop);

async function startBoard(entry = greetingEntry()) {
  const { flags } = greetingReader(redis.url);
  const worker = forewarm(['worker', ...flags], { cwd: projectWith({ 'jobs/index.ts': entry }) });
  return { url: await worker.board(), worker };
}

async function firstQueue(url: string, query: Record<string, string> = {}): Promise<BoardQueue> {
  const response = await fetch(`${url}/api/queues?${new URLSearchParams(query)}`);
  return ((await response.json()) as { queues: [BoardQueue] }).queues[0];
}

async function statusOf(method: string, url: string, headers: Record<string, string>) {
  return (await send(url, { method, headers })).status;
}

test('serves Bull Board and its scripts on loopback', async () => {
  const { url } = await startBoard();
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/queues$/);

  const page = await (await fetch(url)).text();
  expect(page).toContain('Forewarm');
  const script = /src="([^"]+\.js)"/.exec(page)?.[1];
  expect(await statusOf('GET', `${url}/${script}`, {})).toBe(200);
});

test('shows that a queue has workers', async () => {
  const { url } = await startBoard();
  const { name } = await firstQueue(url);
  await eventually(async () =>
    expect(await (await fetch(`${url}/api/queues/has-workers`)).json()).toEqual({
      hasWorkers: { [name]: true },
    }),
  );
});

test('a job shows which key it is for and why', async () => {
  const { url, worker } = await startBoard(
    greetingEntry({ load: "console.log('handler began'); await new Promise(() => {})" }),
  );
  await send(new URL('api/refresh', url).href, { body: { key: 'greeting:Ada' } });
  await worker.line('handler began');

  const { name } = await firstQueue(url);
  await eventually(async () => {
    const { jobs } = await firstQueue(url, { activeQueue: name, status: 'active' });
    expect(jobs).toMatchObject([{ name: 'greeting:Ada', data: { asks: [{ reason: 'manual' }] } }]);
  });
});

test('refuses a foreign Host, and changes from a foreign Origin', async () => {
  const { url } = await startBoard();
  const pause = `${url}/api/queues/${encodeURIComponent((await firstQueue(url)).name)}/pause`;

  for (const host of ['shop.example', 'localhost.shop.example']) {
    expect(await statusOf('GET', url, { host })).toBe(403);
    expect(await statusOf('GET', `${url}/api/queues`, { host })).toBe(403);
  }
  for (const origin of ['https://shop.example', 'http://127.0.0.1:1', 'null']) {
    expect(await statusOf('PUT', pause, { origin })).toBe(403);
  }
  expect((await firstQueue(url)).isPaused).toBe(false);

  expect(await statusOf('PUT', pause, { host: 'localhost:8080', origin: 'http://localhost:8080' })).toBe(200);
  expect((await firstQueue(url)).isPaused).toBe(true);
});
