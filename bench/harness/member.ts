// One process of a fleet: a reader or a worker of one contender.
import { type Closable, importContender, type PlainCache, type Settings } from './contender.js';
import { drive, type Plan, type Read } from './drive.js';
import { ownCpuUs } from './meters/cpu.js';
import { serve } from './serve.js';

let cache: PlainCache;
let worker: Closable | undefined;
let reads: Read[] = [];
let drivingCpuUs = 0;
const loadMs = new Map<number, number>();

const member = {
  async openReader(module: string, settings: Settings): Promise<void> {
    cache = await (await importContender<PlainCache>(module)).openReader(settings, timedLoad);
  },
  async openWorker(module: string, settings: Settings): Promise<void> {
    worker = await (await importContender(module)).openWorker?.(settings, timedLoad);
  },
  async closeWorker(): Promise<void> {
    await worker?.close();
  },
  async drive(plan: Plan): Promise<Read[]> {
    reads = [];
    const before = ownCpuUs();
    await drive(cache, plan, (read) => reads.push(read));
    drivingCpuUs += ownCpuUs() - before;
    return reads;
  },
  /** For a reader, without the time that it takes to receive a plan and send back its reads. */
  cpuUs: (): number => (worker ? ownCpuUs() : drivingCpuUs),
  readsDone: (): number => reads.length,
  /** How long this process's latest load of each id took. */
  loadTimes: (): Map<number, number> => loadMs,
};
export type Member = typeof member;

const load = serve(member);

async function timedLoad(id: number): Promise<unknown> {
  const start = performance.now();
  const value = await load(id);
  loadMs.set(id, performance.now() - start);
  return value;
}
