import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { install } from './example.js';

const EDITS = 3;

const pageOf = async ({ url }, id) => (await fetch(`${url}/products/${id}`)).text();

test('it builds without Redis or warnings, serves a key, and leaks no connection per edit', async () => {
  const example = await install('examples/nextjs');
  for (const bundler of ['--webpack', '--turbopack']) {
    expect(await example.script(['build', '--', bundler])).not.toMatch(/warn|⚠|error/i);
  }

  const worker = example.worker();
  await worker.board();
  const production = await example.serve('start');
  expect(await pageOf(production, 42)).toContain('<h1>Oak chair</h1>');
  expect((await fetch(`${production.url}/products/7`)).status).toBe(404);
  await production.stop();
  // The key is cached by now, so from here on every new connection is the development server's.
  worker.kill('SIGTERM');
  await worker.exit;

  const redis = new Redis(example.redisUrl);
  onTestFinished(() => redis.disconnect());
  const connectionsEver = async () => /total_connections_received:(\d+)/.exec(await redis.info('stats'))[1];
  const development = await example.serve('dev');
  expect(await pageOf(development, 42)).toContain('<h1>Oak chair</h1>');
  // This test's, and the reader's two. Its second opens when it first reports its top keys.
  await expect.poll(() => redis.info('clients'), { timeout: 10_000 }).toMatch(/connected_clients:3\b/);
  const before = await connectionsEver();

  const page = join(example.dir, 'app/products/[id]/page.tsx');
  const source = readFileSync(page, 'utf8');
  for (let edit = 1; edit <= EDITS; edit++) {
    for (const file of ['lib/cache.ts', 'lib/keys.ts']) {
      appendFileSync(join(example.dir, file), `export const edit${edit} = true;\n`);
    }
    writeFileSync(page, source.replace('<h1>', `<h1 id="edit-${edit}">`));
    await expect
      .poll(() => pageOf(development, 42), { timeout: 30_000, interval: 250 })
      .toContain(`<h1 id="edit-${edit}">Oak chair`);
  }
  expect(await connectionsEver()).toBe(before);
});
