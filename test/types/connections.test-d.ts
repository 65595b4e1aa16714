import { fastify } from 'fastify';
import { createReader } from 'forewarm';
import { Cluster, Redis } from 'ioredis';
import * as older from 'ioredis5';
import { pino } from 'pino';
import { test } from 'vitest';

test('the clients and options of ioredis 5 and 6 are addresses', () => {
  createReader({ redis: new Redis(), queueRedis: new Cluster([]) });
  createReader({ redis: new older.Redis(), queueRedis: new older.Cluster([]) });
  createReader({ redis: {} as older.RedisOptions });
  // @ts-expect-error A misspelt option is still found.
  createReader({ redis: { hots: 'localhost' } });
});

test("pino's logger and Fastify's are loggers", () => {
  createReader({ redis: '', logger: pino() });
  createReader({ redis: '', logger: fastify().log });
  // @ts-expect-error It has no `child`.
  createReader({ redis: '', logger: console });
});
