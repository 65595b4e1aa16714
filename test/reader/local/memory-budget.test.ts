import { expect, test } from 'vitest';
import { MemoryBudget, type Sized } from '../../../src/reader/local/memory-budget.js';

/** A cache with room for `room` items. `read` tells whether it hit. */
function cacheOf(room: number) {
  const items = new Map<string, Sized>();
  const budget = new MemoryBudget<Sized>(room * 100, ({ id }) => items.delete(id));
  let strangers = 0;
  function read(id: string): boolean {
    const known = items.get(id);
    if (known) known.hits++;
    else {
      const item = { id, bytes: 100, hits: 0 };
      items.set(id, item);
      budget.add(item);
    }
    return known !== undefined;
  }
  function readTail(count: number): void {
    for (let n = 0; n < count; n++) read(`tail${strangers++}`);
  }
  return { items, budget, read, readTail };
}

const named = (prefix: string, count: number) => Array.from({ length: count }, (_, n) => prefix + n);

test('a tail of keys that are read once pushes no hot key out, however long it is', () => {
  const { items, read, readTail } = cacheOf(100);
  const hot = named('hot', 80);
  for (const id of [...hot, ...hot]) read(id);
  readTail(10_000);
  expect(items.size).toBe(100);
  expect(hot.filter(read)).toEqual(hot);
});

test('keys that become hot displace those that no longer are', () => {
  const { read, readTail } = cacheOf(100);
  for (const hot of [named('old', 80), named('new', 80)]) {
    for (let round = 0; round < 10; round++) {
      for (const id of hot) read(id);
      readTail(20);
    }
    expect(hot.filter(read)).toEqual(hot);
  }
});

test('a key that was dropped while in use comes back without probation', () => {
  const { items, budget, read, readTail } = cacheOf(100);
  read('hot');
  read('hot');
  budget.delete(items.get('hot') as Sized);
  items.delete('hot');
  read('hot');
  readTail(1000);
  expect(read('hot')).toBe(true);
});
