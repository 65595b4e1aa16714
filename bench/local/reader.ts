// The process in which one in-memory tier's hits are timed.
import { deepStrictEqual } from 'node:assert';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Settings } from '../harness/contender.js';
import { range } from '../harness/plans.js';
import { serve } from '../harness/serve.js';
import { CASES, type CaseName } from './cases.js';
import { type Read, TIERS, type TierName } from './tiers.js';

let read: Read;
let ids: number[];

async function readEveryKey(): Promise<void> {
  for (let id = 0; id < ids.length; id++) {
    const result = read(id);
    const value = result instanceof Promise ? await result : result;
    if (value?.id !== id) throw new Error(`Key ${id} gave a wrong value`);
  }
}

const localReader = {
  /** Brings every key into memory, then compares every key's hit with the right value in full. */
  async fill(tier: TierName, name: CaseName, settings: Settings, keys: number): Promise<void> {
    ids = range(keys);
    read = await TIERS[tier](CASES[name], ids, settings);
    for (const _pass of ['miss', 'fill', 'hit']) {
      // Forewarm keeps copies from 100 ms after a reader's first read.
      await sleep(150);
      deepStrictEqual(await Promise.all(ids.map(read)), ids.map(CASES[name].make));
    }
  },

  async hitsPerSecond(durationMs: number): Promise<number> {
    // The lease on the copies, and some copies themselves, may have lapsed while the others were measured.
    await read(0);
    await sleep(10);
    await Promise.all(ids.map(read));
    const start = performance.now();
    let hits = 0;
    for (; performance.now() - start < durationMs; hits += ids.length) {
      await readEveryKey();
      // Background work runs, and is paid for, as it would be in a server.
      await nextTurn();
    }
    return (hits * 1000) / (performance.now() - start);
  },
};
export type LocalReader = typeof localReader;

serve(localReader);
