// A reader or a worker that can tell what it has cost.
import { ok } from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { createReader, type Reader } from '../../dist/index.js';
import { productKey } from '../contenders/forewarm/key.js';
import { importContender, type Settings } from '../harness/contender.js';
import { ownCpuUs } from '../harness/meters/cpu.js';
import { range } from '../harness/plans.js';
import { serve } from '../harness/serve.js';
import { SHAPES, type Shape, type Size } from '../harness/values.js';

const SAMPLE_MS = 400;
let reader: Reader;
let key: ReturnType<typeof productKey>;
let shape: Shape;
let loads = 0;

const costMember = {
  open({ redisUrl, prefix, ttlMs }: Settings, size: Size): void {
    reader = createReader({ redis: redisUrl, prefix });
    key = productKey({ ttlMs });
    shape = SHAPES[size];
  },
  async work(module: string, settings: Settings, size: Size): Promise<void> {
    await (await importContender(module)).openWorker?.(settings, async (id) => {
      loads++;
      return SHAPES[size].make(id);
    });
  },
  /** One at a time they are paced, so that no backlog forms and each key gets a job of its own. */
  async refresh(ids: number[], inFlight: number): Promise<void> {
    const ask = async (id: number): Promise<void> => {
      await reader.refresh(key, { id });
      if (inFlight === 1) await sleep(1);
    };
    await pMap(ids, ask, { concurrency: inFlight });
  },
  /** Gives how many were made. */
  async hits(keys: number, inFlight: number): Promise<number> {
    const endAt = performance.now() + SAMPLE_MS;
    let hits = 0;
    async function keepReading(): Promise<void> {
      while (performance.now() < endAt) {
        const id = hits++ % keys;
        const { value, waited } = await reader.getEntry(key, { id });
        ok(!waited && shape.belongsTo(value, id), 'A key missed or gave a wrong value');
      }
    }
    await Promise.all(range(inFlight).map(keepReading));
    return hits;
  },
  loads: (): number => loads,
  cpuUs: ownCpuUs,
  residentBytes: (): number => process.memoryUsage.rss(),
};
export type CostMember = typeof costMember;

serve(costMember);
