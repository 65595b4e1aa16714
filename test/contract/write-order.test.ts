import { defineKey, type Reader } from 'forewarm';
import { expect } from 'vitest';
import { ids } from '../support/ids.js';
import { seeded } from '../support/seeded.js';
import { contract } from './contract.js';

interface Post {
  readonly call: number;
  readonly topic: string;
}

const post = defineKey('post:{id}', { ttl: '10m', tags: (_params, value) => [(value as Post).topic] });

async function cached(reader: Reader, params: { id: string }) {
  return (await reader.getEntry(post, params, { wait: 0 })).value;
}

contract((test) => {
  test('writes that are not awaited end as if each had been', async ({ cache }) => {
    const reader = await cache.open();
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
          calls.push(
            kind === 'key' ? reader.invalidate(post, params) : reader.invalidateMany(post, [params]),
          );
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

  test("a set survives an earlier invalidation of the old value's tag", async ({ cache }) => {
    const reader = await cache.open();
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
});
