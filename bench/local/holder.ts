// A process whose caches hold copies of one key.
import type { Settings } from '../harness/contender.js';
import { range } from '../harness/plans.js';
import { serve } from '../harness/serve.js';
import { SHARED_TIERS, type SharedTier, type SharedTierName } from './shared-tiers.js';

let caches: SharedTier[] = [];
let reading: NodeJS.Timeout | undefined;

const holder = {
  /** Opens caches that each keep reading. Resolves with the process id. */
  async open(tier: SharedTierName, settings: Settings, count: number, readEveryMs: number): Promise<number> {
    caches = await Promise.all(range(count).map(() => SHARED_TIERS[tier](settings, load)));
    await holder.read();
    // A process that was frozen finds that its reads have timed out.
    reading = setInterval(() => holder.read().catch(() => {}), readEveryMs);
    return process.pid;
  },

  read: (): Promise<unknown[]> => Promise.all(caches.map((cache) => cache.get())),

  rest: (): void => clearInterval(reading),
};
export type HolderProcess = typeof holder;

const load = serve(holder);
