import { setTimeout as sleep } from 'node:timers/promises';
import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { ROLE_TRUSTED_MS } from '../../src/redis/sockets/role-check.js';
import { eventually } from '../support/eventually.js';
import { failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import type { Rig } from '../support/rig.js';
import { extraRedis } from '../support/servers.js';
import { startRelay } from './relay.js';

const price = defineKey('price:{id}', { ttl: '1h', wait: '20s' });
const one = { id: '1' };

async function repointable(rig: Rig) {
  const [old, next] = await Promise.all([extraRedis(rig), extraRedis(rig)]);
  const endpoint = await startRelay(rig, old.url);
  const demote = async () => {
    // The link never comes up, so the old primary keeps its data and its clients.
    await old.client.config('SET', 'masterauth', 'wrong');
    await old.client.replicaof('127.0.0.1', next.port);
  };
  return { old, next, endpoint, demote };
}

test.concurrent('an idle reader does not serve what its demoted primary still holds', async ({ rig }) => {
  const { next, endpoint, demote } = await repointable(rig);
  const reader = rig.reader({ redis: endpoint.url });
  await reader.set(price, one, 'old');
  expect(await reader.get(price, one)).toBe('old');

  await demote();
  await sleep(ROLE_TRUSTED_MS);
  expect((await failureOf(reader.get(price, one))).message).toMatch(/leads to a replica/);

  endpoint.repoint(next.port);
  await rig.reader({ redis: next.url }).set(price, one, 'new');
  expect(await eventually(() => reader.get(price, one))).toBe('new');
});

test.concurrent('every connection of a worker and a reader leaves it, and misses are served', async ({
  rig,
}) => {
  const { old, next, endpoint, demote } = await repointable(rig);
  await rig.worker([defineHandler(price, { load: ({ id }) => id })], { redis: endpoint.url });
  const reader = rig.reader({ redis: endpoint.url });
  expect(await reader.get(price, one)).toBe('1');

  endpoint.repoint(next.port);
  await demote();
  await sleep(ROLE_TRUSTED_MS);

  expect(await reader.get(price, { id: '2' })).toBe('2');
  await eventually(async () => expect(await old.client.pubsub('CHANNELS')).toEqual([]));
  await eventually(async () => expect(await next.client.pubsub('CHANNELS')).not.toEqual([]));
});
