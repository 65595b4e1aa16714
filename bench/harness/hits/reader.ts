// The process in which one contender's hits are timed.
import { deepStrictEqual } from 'node:assert';
import pMap from 'p-map';
import type { BareCache } from '../../contenders/bare-get.js';
import { importContender, type PlainCache, type Settings } from '../contender.js';
import { range } from '../plans.js';
import { serve } from '../serve.js';
import { SHAPES, type Shape, type Size } from '../values.js';

let cache: PlainCache;
let shape: Shape;
let keys: number;

const forEveryKey = (act: (id: number) => Promise<unknown>) => pMap(range(keys), act, { concurrency: 64 });

/** Stores the values' JSON, and gives the shape in which they come back. */
async function fillBare(bare: BareCache, { make }: Shape): Promise<Shape> {
  const texts = range(keys).map((id) => JSON.stringify(make(id)));
  await forEveryKey((id) => bare.store(id, texts[id] as string));
  return { make: (id) => texts[id], belongsTo: (value, id) => value === texts[id] };
}

const hitsReader = {
  /** Loads every key, then compares every key's hit with the right value in full. */
  async fill(module: string, settings: Settings, size: Size, keyCount: number, burst: number): Promise<void> {
    keys = keyCount;
    cache = await (await importContender<PlainCache>(module)).openReader(settings, load);
    shape = 'store' in cache ? await fillBare(cache as BareCache, SHAPES[size]) : SHAPES[size];
    // A burst's values are alive together, which can make V8 allocate all later ones in its old generation.
    for (let first = 0; first < keys; first += burst) {
      const ids = range(Math.min(burst, keys - first)).map((index) => first + index);
      const values = await Promise.all(ids.map((id) => cache.get(id)));
      const wrong = ids.find((id, index) => !shape.belongsTo(values[index], id));
      if (wrong !== undefined) throw new Error(`Key ${wrong} loaded a wrong value`);
    }
    await forEveryKey(async (id) => deepStrictEqual(await cache.get(id), shape.make(id)));
  },

  async sample(inFlight: number, durationMs: number): Promise<{ hits: number; perSecond: number }> {
    let hits = 0;
    let reading = true;
    async function keepReading(): Promise<void> {
      while (reading) {
        const id = hits++ % keys;
        if (!shape.belongsTo(await cache.get(id), id)) throw new Error(`Key ${id} gave a wrong value`);
      }
    }
    // Every hit waits for Redis, so a timer gets its turn and the loop needs no clock.
    setTimeout(() => (reading = false), durationMs);
    const start = performance.now();
    await Promise.all(range(inFlight).map(keepReading));
    return { hits, perSecond: (hits * 1000) / (performance.now() - start) };
  },
};
export type HitsReader = typeof hitsReader;

const load = serve(hitsReader);
