import { defineKey } from 'forewarm';
import { expect } from 'vitest';
import { test } from '../support/fixture.js';
import { heldHandler } from '../support/held-handler.js';
import { extraRedis } from '../support/servers.js';

interface Post {
  readonly call: number;
  readonly topic: string;
}

const post = defineKey('post:{id}', { ttl: '10m', tags: (_params, value) => [(value as Post).topic] });
const one = { id: '1' };

test('a refresh replaces the value of an earlier set', async ({ rig }) => {
  const { handler, loads } = heldHandler(post);
  await rig.worker([handler]);
  const reader = rig.reader();

  await Promise.all([reader.set(post, one, { call: 0, topic: 'a' }), reader.refresh(post, one)]);
  (await loads.next()).resolve({ call: 1, topic: 'a' });

  expect(await rig.events.next((event) => event.type === 'load')).toMatchObject({ outcome: 'stored' });
});

test('a write does not wait for one that has nothing to do with it', async ({ rig }) => {
  const plain = defineKey('plain', { ttl: '10m' });
  const queues = await extraRedis(rig);
  const reader = rig.reader({ queueRedis: queues.url, redisTimeout: '20s' });
  await reader.invalidate(plain);
  await queues.client.call('CLIENT', 'PAUSE', 20_000, 'WRITE');

  const heldUp = [reader.invalidateTag('a'), reader.set(post, one, { call: 0, topic: 'b' })];
  await reader.set(plain, undefined, 'value');
  await reader.invalidate(post, { id: '2' });

  await queues.client.call('CLIENT', 'UNPAUSE');
  await Promise.all(heldUp);
  expect(await reader.get(plain)).toBe('value');
});
