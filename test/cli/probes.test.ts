import { expect } from 'vitest';
import { send, TOKEN } from '../admin/shop.js';
import { test } from '../support/fixture.js';
import { forewarm } from './cli-process.js';
import { greetingEntry, greetingReader } from './greeting.js';
import { projectWith } from './project.js';

const hold = (step: string): string =>
  `new Promise((resolve) => { process.once('SIGUSR2', resolve); console.log('held in ${step}'); })`;

test('the probes answer from before the start until after the drain', async ({ filePort }) => {
  const { flags, greet } = greetingReader(`redis://127.0.0.1:${filePort}`);
  const entry = greetingEntry({
    load: `await ${hold('load')}; return name`,
    options: `setup: () => ${hold('setup')}`,
  });
  const worker = forewarm(['worker', ...flags], { cwd: projectWith({ 'jobs/index.ts': entry }) });
  const { url } = JSON.parse(await worker.line('HTTP server is listening'));
  const probes = () =>
    Promise.all(['healthz', 'readyz'].map(async (path) => (await send(url + path)).status));

  await worker.line('held in setup');
  expect(await probes()).toEqual([200, 503]);
  worker.kill('SIGUSR2');
  await worker.line('worker started');
  expect(await probes()).toEqual([200, 200]);

  const answer = greet('Ada');
  await worker.line('held in load');
  worker.kill('SIGTERM');
  await worker.line('draining');
  expect(await probes()).toEqual([200, 503]);
  worker.kill('SIGUSR2');
  expect(await answer).toBe('Ada');
  expect((await worker.exit).code).toBe(0);
});

test('takes its token from the environment, never logs it, and can be read-only', async ({ filePort }) => {
  const { flags } = greetingReader(`redis://127.0.0.1:${filePort}`);
  const worker = forewarm(['worker', ...flags, '--host', 'localhost', '--read-only'], {
    cwd: projectWith({ 'jobs/index.ts': greetingEntry() }),
    env: { FOREWARM_ADMIN_TOKEN: TOKEN },
  });
  const url = new URL('/api/refresh', await worker.board()).href;
  const body = { key: 'greeting:Ada' };

  expect((await send(url, { body })).status).toBe(401);
  const { json } = await send(url, { body, headers: { authorization: `Bearer ${TOKEN}` } });
  expect(json.error.code).toBe('READ_ONLY');
  worker.kill('SIGTERM');
  expect(JSON.stringify(await worker.exit)).not.toContain(TOKEN);
});
