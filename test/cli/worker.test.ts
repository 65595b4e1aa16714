import { createRequire } from 'node:module';
import { afterAll, expect, test } from 'vitest';
import { startRedis } from '../../scripts/redis-server.js';
import { forewarm } from './cli-process.js';
import { greetingEntry, greetingReader } from './greeting.js';
import { projectWith } from './project.js';

const redis = await startRedis();
afterAll(redis.stop);

const commonjs = { 'package.json': '{ "type": "commonjs" }' };
const typescript = {
  'jobs/word.ts': "export enum Word { Hello = 'Hello, ' }",
  'jobs/index.ts': `import { Word } from './word.js';${greetingEntry({ load: 'return Word.Hello + name' })}`,
};
const requiring = greetingEntry()
  .replace(/import (.*) from (.*);/g, 'const $1 = require($2);')
  .replace('export default', 'module.exports =');

test.each<[string, Record<string, string>, string[]]>([
  ['TypeScript in an ESM project', typescript, []],
  ['TypeScript in a CommonJS project', { ...commonjs, ...typescript }, []],
  ['JavaScript in a CommonJS project', { ...commonjs, 'jobs/index.js': requiring }, []],
  [
    'a named entry with a top-level await',
    { 'my app/w.ts': `await null;${greetingEntry()}` },
    ['my app/w.ts'],
  ],
])('serves a key from %s', async (_name, files, args) => {
  const { flags, greet } = greetingReader(redis.url);
  await forewarm(['worker', ...args, ...flags], { cwd: projectWith(files) }).board();
  expect(await greet('Ada')).toBe('Hello, Ada');
});

test.each(['definition', 'environment', 'flags'])(
  'settings from the %s beat those that rank lower',
  async (winner) => {
    const { prefix, flags, greet } = greetingReader(redis.url);
    const right = { redis: redis.url, prefix };
    const wrong = { redis: `${redis.url}/1`, prefix: 'wrong' };
    const options = `...${JSON.stringify(winner === 'definition' ? right : wrong)}`;
    const fromEnv = winner === 'environment' ? right : wrong;

    await forewarm(['worker', ...(winner === 'flags' ? flags : ['--port', '0'])], {
      cwd: projectWith({ 'jobs/index.ts': greetingEntry({ options }) }),
      env: winner === 'definition' ? {} : { REDIS_URL: fromEnv.redis, FOREWARM_PREFIX: fromEnv.prefix },
    }).board();
    expect(await greet('Ada')).toBe('Hello, Ada');
  },
);

test.each(['SIGTERM', 'SIGINT'] as const)(
  'on %s it finishes its load, tears down and exits',
  async (signal) => {
    const { flags, greet } = greetingReader(redis.url);
    const entry = greetingEntry({
      load: `
      const released = new Promise((resolve) => process.once('SIGUSR2', resolve));
      console.log('{"step":"loading"}');
      await released;
      return 'Goodbye, ' + name`,
      options: `setup: () => { setInterval(() => {}, 1000); }, teardown: () => console.log('{"step":"teardown"}')`,
    });
    const worker = forewarm(['worker', ...flags], { cwd: projectWith({ 'jobs/index.ts': entry }) });
    await worker.board();
    const answer = greet('Ada');
    await worker.line('"step":"loading"');

    worker.kill(signal);
    await worker.line('draining');
    worker.kill('SIGUSR2');

    expect(await answer).toBe('Goodbye, Ada');
    const { code, stdout, stderr } = await worker.exit;
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    const logs = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(logs).toContainEqual({ step: 'teardown' });
  },
);

test("logs through the definition's own logger, at the level that the flag asks for", async () => {
  const pino = JSON.stringify(createRequire(import.meta.url).resolve('pino'));
  const entry = greetingEntry({ options: "logger: pino({ name: 'shop', level: 'error' })" });
  const worker = forewarm(['worker', ...greetingReader(redis.url).flags, '--log-level', 'info'], {
    cwd: projectWith({ 'jobs/index.ts': `import pino from ${pino};${entry}` }),
  });
  expect(JSON.parse(await worker.line('worker started'))).toMatchObject({ name: 'shop' });
});

test("its JSON logs keep an error's terminal controls as text", async () => {
  const { flags, greet } = greetingReader(redis.url);
  const entry = greetingEntry({ load: "throw new Error('\\u009b2J\\u202egone')" });
  const worker = forewarm(['worker', ...flags], { cwd: projectWith({ 'jobs/index.ts': entry }) });
  await worker.board();
  await expect(greet('Ada')).rejects.toThrow('gone');
  const line = await worker.line('gone');
  expect(line).toContain('\\u009b2J\\u202egone');
  expect(JSON.parse(line).msg).toContain('\u009b2J\u202egone');
});

test('exits with 1 when setup fails', async () => {
  const entry = greetingEntry({ options: "setup: () => { throw new Error('no database'); }" });
  const { exit } = forewarm(['worker', ...greetingReader(redis.url).flags], {
    cwd: projectWith({ 'jobs/index.ts': entry }),
  });
  expect(await exit).toMatchObject({ code: 1, stderr: expect.stringContaining('no database') });
});

test('exits with 2 when its port is taken', async () => {
  const { exit } = forewarm(['worker', '--redis', redis.url, '--port', `${redis.port}`], {
    cwd: projectWith({ 'jobs/index.ts': greetingEntry() }),
  });
  expect(await exit).toMatchObject({ code: 2, stderr: expect.stringContaining('--port 0') });
});
