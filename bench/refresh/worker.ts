// A worker process. It holds its own origin, since a call to another process would cost more than a job.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Closable, Settings } from '../harness/contender.js';
import { serve } from '../harness/serve.js';
import { SHAPES } from '../harness/values.js';
import { DRAINS, type DrainName } from './drains.js';

const { make } = SHAPES['200 B'];
let worker: Closable;
let loads: number;
let firstLoadAt: number;

const drainWorker = {
  /** The origin gives `make(id + edition)`, so that a value left by an earlier run shows. */
  async start(name: DrainName, settings: Settings, originMs: number, edition: number): Promise<void> {
    loads = 0;
    firstLoadAt = Infinity;
    worker = await DRAINS[name].work(settings, async (id) => {
      if (loads++ === 0) firstLoadAt = Date.now();
      if (originMs > 0) await sleep(originMs);
      return make(id + edition);
    });
  },
  loads: (): number => loads,
  /** Epoch milliseconds. */
  firstLoadAt: (): number => firstLoadAt,
  async stop(): Promise<void> {
    await worker.close();
  },
};
export type DrainWorker = typeof drainWorker;

serve(drainWorker);
