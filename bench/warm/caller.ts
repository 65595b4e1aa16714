// The process that calls `warm`. It needs --expose-gc.
import { deepStrictEqual } from 'node:assert';
import { createReader } from '../../dist/index.js';
import { productKey } from '../contenders/forewarm/key.js';
import type { Settings } from '../harness/contender.js';
import { liveHeapBytes } from '../harness/meters/heap.js';
import { serve } from '../harness/serve.js';

function* paramsUpTo(keys: number): Generator<{ id: number }> {
  for (let id = 0; id < keys; id++) yield { id };
}

const caller = {
  /** Warms the ids below `keys`. Gives the live heap at even steps before the end, in bytes. */
  async warm({ redisUrl, prefix, ttlMs }: Settings, keys: number, heapSamples: number): Promise<number[]> {
    const reader = createReader({ redis: redisUrl, prefix });
    const heap: number[] = [];
    const counts = await reader.warm(productKey({ ttlMs }), paramsUpTo(keys), {
      onProgress({ loaded }) {
        if (heap.length < heapSamples && loaded >= ((heap.length + 1) * keys) / (heapSamples + 1))
          heap.push(liveHeapBytes());
      },
    });
    await reader.close();
    deepStrictEqual(counts, { loaded: keys, fresh: 0, absent: 0, failed: 0 });
    return heap;
  },
};
export type Caller = typeof caller;

serve(caller);
