import { expect, onTestFinished, test } from 'vitest';
import { CopyStore } from '../../../src/reader/local/copy-store.js';
import type { LocalCopy } from '../../../src/reader/local/local-copy.js';
import { monotonicNow } from '../../../src/redis/monotonic.js';

function open() {
  const store = new CopyStore(1_000_000);
  onTestFinished(() => store.dropAll());
  const held = new Set<string>();
  const cache = {
    added: ({ id }: LocalCopy) => held.add(id),
    removed: ({ id }: LocalCopy) => held.delete(id),
  };
  /** Begins a read, and gives the function that ends it. */
  function read(id: string, ...others: string[]) {
    const copy = { id, tags: [id, ...others], readAt: monotonicNow(), bytes: 1, hits: 0, cache };
    return () => store.add(copy as unknown as LocalCopy);
  }
  return { store, held, read };
}

const manyTags = Array.from({ length: 5000 }, (_, n) => `tag${n}`);

test.for<[string, (store: CopyStore) => void, string[]]>([
  ['its key', (store) => store.drop({ kind: 'invalidated', tags: ['film'] }), []],
  ['a tag that only its value shows', (store) => store.drop({ kind: 'invalidated', tags: ['shop'] }), []],
  ['everything', (store) => store.dropAll(), []],
  [
    'its key, and then more tags than are remembered',
    (store) => {
      for (const tags of [['film'], manyTags, ['last']]) store.drop({ kind: 'invalidated', tags });
    },
    [],
  ],
  ['another key', (store) => store.drop({ kind: 'invalidated', tags: ['other'] }), ['film']],
])('a read that is overtaken by the drop of %s', ([, drop, kept]) => {
  const { store, held, read } = open();
  const arrive = read('film', 'shop');
  drop(store);
  arrive();
  expect([...held]).toEqual(kept);
});

test.for([
  ['invalidated', []],
  ['replaced', ['page']],
] as const)('what is left of a key that is %s, and of a value made from it', ([kind, kept]) => {
  const { store, held, read } = open();
  read('film')();
  read('page', 'film')();
  store.drop({ kind, tags: ['film'] });
  expect([...held]).toEqual(kept);
});
