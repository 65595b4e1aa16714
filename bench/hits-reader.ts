// The process in which one contender's hits are timed.
import { deepStrictEqual } from 'node:assert';
import pMap from 'p-map';
import { type Cache, importContender, type Settings } from '../scripts/load/contender.js';
import { range } from '../scripts/load/plans.js';
import { serve } from '../scripts/load/serve.js';
import { SHAPES, type Shape, type Size } from './values.js';

let cache: Cache;
let shape: Shape;
let keys: number;

const hitsReader = {
  /** Loads every key, then compares every key's hit with the right value in full. */
  async fill(module: string, settings: Settings, size: Size, keyCount: number): Promise<void> {
    shape = SHAPES[size];
    keys = keyCount;
    cache = await (await importContender(module)).openReader(settings, load);
    const check = async (id: number): Promise<void> =>
      deepStrictEqual((await cache.read(id)).value, shape.make(id));
    for (const _pass of ['miss', 'hit']) await pMap(range(keys), check, { concurrency: 64 });
  },

  async hitsPerSecond(inFlight: number, durationMs: number): Promise<number> {
    const start = performance.now();
    let hits = 0;
    async function keepReading(): Promise<void> {
      while (performance.now() - start < durationMs) {
        const id = hits++ % keys;
        const { value, waited } = await cache.read(id);
        if (waited || !shape.belongsTo(value, id)) throw new Error(`Key ${id} missed or gave a wrong value`);
      }
    }
    await Promise.all(range(inFlight).map(keepReading));
    return (hits * 1000) / (performance.now() - start);
  },
};
export type HitsReader = typeof hitsReader;

const load = serve(hitsReader);
