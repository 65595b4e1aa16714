import { Cluster } from 'ioredis';
import { expect, test } from 'vitest';
import { connectionOf } from '../../src/cli/connection.js';
import { addressOption } from '../../src/redis/address.js';

const tls = { ca: 'private authority' };
const inEntry = { host: 'entry', password: 'old', tls };

test.for([
  ['rediss://:new@other:1', inEntry, { options: { host: 'other', port: 1, password: 'new', tls } }],
  ['rediss+sentinel://other/group', inEntry, { options: { name: 'group', tls, sentinelTLS: tls } }],
  [
    'rediss+cluster://:new@other:1',
    new Cluster([], { redisOptions: { tls }, lazyConnect: true }),
    { options: { password: 'new', tls }, cluster: { nodes: [{ host: 'other', port: 1 }] } },
  ],
  ['rediss://other', 'redis://entry', { options: { host: 'other', tls: true } }],
] as const)('%s replaces the address, and keeps the TLS options', ([url, original, expected]) => {
  const { redis, queueRedis } = connectionOf(
    { redis: url, queueRedis: url },
    { redis: original, queueRedis: original },
  );
  expect([redis, queueRedis].map((target) => addressOption.parse(target))).toMatchObject([
    expected,
    expected,
  ]);
});

test('a URL without TLS takes neither the TLS options nor the password', () => {
  const { options } = addressOption.parse(connectionOf({ redis: 'redis://other' }, { redis: inEntry }).redis);
  expect([options.host, options.tls, options.password]).toEqual(['other', undefined, undefined]);
});
