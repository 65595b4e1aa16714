import { AsyncLocalStorage } from 'node:async_hooks';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { runInCleanContext } from '../src/async-context.js';

const storage = new AsyncLocalStorage();

async function storesAcrossATurn() {
  const before = storage.getStore();
  await nextTurn();
  return [before, storage.getStore()];
}

test("a task sees nothing of its caller's context, which the caller keeps", async () => {
  await storage.run('request', async () => {
    expect(await runInCleanContext(storesAcrossATurn)).toEqual([undefined, undefined]);
    expect(storage.getStore()).toBe('request');
  });
});

test('what a task enters stays with that task', async () => {
  const first = runInCleanContext(() => {
    storage.enterWith('first');
    return storesAcrossATurn();
  });
  expect(storage.getStore()).toBeUndefined();
  expect(await runInCleanContext(storesAcrossATurn)).toEqual([undefined, undefined]);
  expect(await first).toEqual(['first', 'first']);
});

test('a task sees nothing of the context in which the module was loaded', async () => {
  vi.resetModules();
  const loadedLate = await storage.run('first request', () => import('../src/async-context.js'));
  expect(await loadedLate.runInCleanContext(storesAcrossATurn)).toEqual([undefined, undefined]);
});
