import { defineKey, type Reader } from 'forewarm';
import { expect } from 'vitest';
import { test } from '../support/fixture.js';
import { heldHandler } from '../support/held-handler.js';
import { ids } from '../support/ids.js';
import { seeded } from '../support/seeded.js';
import { extraRedis } from '../support/servers.js';

interface Post {
  readonly call: number;
  readonly topic: string;
}

const post = defineKey('post:{id}', { ttl: '10m', tags: (_params, value) => [(value as Post).topic] });
const one = { id: '1' };

async function cached(reader: Reader, params: { id: string }) {
  return (await reader.getEntry(post, params, { wait: 0 })).value;
}

test('writes that are not awaited end as if each had been', async ({ rig }) => {
  const reader = rig.reader({ onEvent: undefined });
  const random = seeded(7);
  const pick = <T>(list: readonly T[]) => list[Math.floor(random() * list.length)] as T;
  const keys = ids(3);

  for (let round = 0; round < 60; round++) {
    await reader.invalidateTag(['a', 'b']);
    // The index lists a key under every tag that it has had, so a tag may also remove a later value.
    const model = new Map<string, { value: Post; mayBeGone: boolean }>();
    const calls: Promise<unknown>[] = [];
    for (let call = 0; call < 6; call++) {
      const [params, topic] = [pick(keys), pick(['a', 'b'])];
      const kind = pick(['set', 'set', 'set', 'key', 'many', 'tag', 'all']);
      if (kind === 'set') {
        calls.push(reader.set(post, params, { call, topic }));
        model.set(params.id, { value: { call, topic }, mayBeGone: false });
      } else if (kind === 'key' || kind === 'many') {
        calls.push(kind === 'key' ? reader.invalidate(post, params) : reader.invalidateMany(post, [params]));
        model.delete(params.id);
      } else if (kind === 'tag') {
        calls.push(reader.invalidateTag(topic));
        for (const [id, entry] of model) {
          if (entry.value.topic === topic) model.delete(id);
          else entry.mayBeGone = true;
        }
      } else {
        calls.push(reader.invalidateAll(post));
        model.clear();
      }
    }
    await Promise.all(calls);

    for (const params of keys) {
      const expected = model.get(params.id);
      const allowed = expected?.mayBeGone ? [expected.value, undefined] : [expected?.value];
      expect(allowed, `round ${round}, key ${params.id}`).toContainEqual(await cached(reader, params));
    }
  }
});

test("a set survives an earlier invalidation of the old value's tag", async ({ rig }) => {
  const reader = rig.reader();
  const keys = ids(600);
  await Promise.all(keys.map((params) => reader.set(post, params, { call: 0, topic: 'old' })));

  const invalidating = reader.invalidateTag('old');
  await Promise.all(keys.slice(300).map((params) => reader.set(post, params, { call: 1, topic: 'new' })));
  await invalidating;

  const entries = await reader.getEntries(post, keys, { wait: 0 });
  expect(entries.map(({ status }) => status)).toEqual([
    ...Array(300).fill('miss'),
    ...Array(300).fill('fresh'),
  ]);
});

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
