import { createReader, defineKey } from 'forewarm';
import { createWorker, defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { z } from 'zod';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';

const ttl = '1m';
const key = defineKey('ranking', { ttl });
const load = () => 1;
const handlers = [defineHandler(key, { load })];

test.for<[string, () => unknown]>([
  ['ttl', () => defineKey('a', {} as never)],
  ['tll', () => defineKey('a', { ttl, tll: ttl } as never)],
  ['jitter', () => defineKey('a', { ttl, jitter: 1 })],
  ['beta', () => defineKey('a', { ttl, beta: Number.NaN })],
  ['value', () => defineKey('a', { ttl, value: {} as never })],
  ['codec', () => defineKey('a', { ttl, codec: { encode: load } as never })],
  ['"id"', () => defineKey('a:{id}', { ttl, params: z.object({}) as never })],
  ['pattern', () => defineKey('', { ttl })],
  ['braces', () => defineKey('a:{id', { ttl })],
  ['twice', () => defineKey('{id}:{id}', { ttl })],
  ['separator', () => defineKey('{a}{b}', { ttl })],
  ['defineKey', () => defineHandler({ pattern: 'ranking', version: 1 }, { load })],
  ['load', () => defineHandler(key, {} as never)],
  ['retries', () => defineHandler(key, { load, retries: 3 } as never)],
  ['backoff', () => defineHandler(key, { load, backoff: { min: '2s', max: '1s' } })],
  ['redis', () => createReader({ redis: undefined })],
  ['prefix', () => createReader({ redis: undefined, prefix: '{a}' })],
  ['handlers', () => createWorker({ redis: undefined, handlers: [] })],
  ['concurrency', () => createWorker({ redis: undefined, handlers, concurrency: 0 })],
])('a wrong definition throws at once, naming %s', async ([named, define]) => {
  expect(await failureOf(define)).toMatchObject(coded('INVALID_CONFIG', named));
});

test.for([
  ['wait', { wait: 5 }],
  ['signal', { signal: {} }],
  ['timeout', { timeout: '1s' }],
] as const)('a read with a wrong option rejects, naming %s', async ([named, options], { rig }) => {
  expect(await failureOf(rig.reader().get(key, {}, options as never))).toMatchObject(
    coded('INVALID_CONFIG', named),
  );
});
