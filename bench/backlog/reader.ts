// A reader process that never reads a key twice, and keeps only counts. It needs --expose-gc.
import { setTimeout as sleep } from 'node:timers/promises';
import { createReader, type ForewarmError, type ReadOptions } from '../../dist/index.js';
import type { Settings } from '../harness/contender.js';
import { liveHeapBytes } from '../harness/meters/heap.js';
import { range } from '../harness/plans.js';
import { serve } from '../harness/serve.js';
import { SHAPES } from '../harness/values.js';
import { inSlices } from '../refresh/drain.js';
import { item } from './key.js';

/** Reads a second, of each kind. */
export interface Mix {
  waiting: number;
  impatient: number;
  stale: number;
}

const TICKS_PER_SECOND = 10;
const { make } = SHAPES['200 B'];
const outcomes = new Map<string, number>();
let slowestMs = 0;

const backlogReader = {
  /** Resolves once the stale keys are stored and the reads have begun. It uses the ids from `firstId` up. */
  async start({ redisUrl, prefix }: Settings, mix: Mix, seconds: number, firstId: number): Promise<void> {
    const reader = createReader({ redis: redisUrl, prefix });
    let staleId = firstId;
    let newId = firstId + mix.stale * seconds;
    await inSlices(range(newId - staleId, staleId), (ids) =>
      Promise.all(ids.map((id) => reader.set(item, { id }, make(id)))),
    );
    await sleep(1000);

    async function read(kind: keyof Mix, id: number, options?: ReadOptions): Promise<void> {
      const start = performance.now();
      const outcome = await reader.getEntry(item, { id }, options).then(
        ({ status }) => status,
        (error: ForewarmError) => error.code,
      );
      slowestMs = Math.max(slowestMs, performance.now() - start);
      const label = `${kind}: ${outcome}`;
      outcomes.set(label, (outcomes.get(label) ?? 0) + 1);
    }

    let ticks = seconds * TICKS_PER_SECOND;
    const timer = setInterval(() => {
      for (const _ of range(mix.waiting / TICKS_PER_SECOND)) void read('waiting', newId++);
      for (const _ of range(mix.impatient / TICKS_PER_SECOND)) void read('impatient', newId++, { wait: 0 });
      for (const _ of range(mix.stale / TICKS_PER_SECOND)) void read('stale', staleId++);
      if (--ticks === 0) clearInterval(timer);
    }, 1000 / TICKS_PER_SECOND);
  },
  liveHeapBytes,
  results: () => ({ outcomes, slowestMs }),
};
export type BacklogReader = typeof backlogReader;

serve(backlogReader);
