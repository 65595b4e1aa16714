import type { Key, Reader } from 'forewarm';
import { createTestReader } from 'forewarm/testing';
import type { Handler } from 'forewarm/worker';
import { describe } from 'vitest';
import { test } from '../support/fixture.js';

/** One cache, which a test opens once. */
export interface Cache {
  /** A reader whose misses these handlers load. */
  open(...handlers: Handler[]): Promise<Reader>;
  /** Reads a key, and resolves once an invalidation with `reload` would find it in use. */
  visit(key: Key, params?: unknown): Promise<unknown>;
}

// As users have it: a listener would send hits down a slower path.
const NO_LISTENER = { onEvent: undefined };

const onRedis = test.extend<{ cache: Cache }>({
  cache: ({ rig }, use) =>
    use({
      async open(...handlers) {
        if (handlers.length > 0) await rig.worker(handlers, NO_LISTENER);
        return rig.reader(NO_LISTENER);
      },
      async visit(key, params) {
        const visitor = rig.reader(NO_LISTENER);
        await visitor.get(key, params);
        // That reports what it has read.
        await visitor.close();
      },
    }),
});

const inMemory = test.extend<{ cache: Cache }>({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
  async cache({}, use) {
    let reader: Reader;
    await use({
      async open(...handlers) {
        reader = createTestReader({ handlers });
        return reader;
      },
      visit: (key, params) => reader.get(key, params),
    });
    await reader.close();
  },
});

/** Declares tests that the real reader and the test reader must both pass. */
export function contract(declare: (test: typeof onRedis) => void): void {
  describe('the real reader', () => declare(onRedis));
  describe('the test reader', () => declare(inMemory));
}

/** The ids among these whose keys are cached. Without a handler, asking loads nothing. */
export async function cachedIds(reader: Reader, key: Key, list: { id: string }[]): Promise<string[]> {
  const entries = await reader.getEntries(key, list, { wait: 0 });
  return list.filter((_, index) => entries[index].status !== 'miss').map(({ id }) => id);
}
