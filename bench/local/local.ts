import pMap from 'p-map';
import { installPeers } from '../contenders/install.js';
import { type Child, startChild } from '../harness/children.js';
import { coldSettings } from '../harness/private-redis.js';
import { type BenchOptions, compareInRounds } from '../harness/rounds.js';
import { CASES, type CaseName } from './cases.js';
import type { LocalReader } from './reader.js';
import { HOUR_MS, TIERS, type TierName } from './tiers.js';

const KEYS = 5000;
const WARM_UP_MS = 100;

interface Timing {
  lifeMs: number;
  sampleMs: number;
}

const PEERS = (Object.keys(TIERS) as TierName[]).filter((tier) => !tier.startsWith('Forewarm, '));
const STEADY: Timing = { lifeMs: HOUR_MS, sampleMs: 150 };
const RENEWING: Timing = { lifeMs: 1000, sampleMs: 1600 };

export async function local(options: BenchOptions): Promise<void> {
  console.log(
    `In-memory hits over ${KEYS} keys, one at a time, each contender in its own process. ` +
      `The fifo columns are ${installPeers(['layered-loader'])}; "sync" is its getInMemoryOnly, which is not awaited.`,
  );
  for (const name of Object.keys(CASES) as CaseName[]) {
    await compareTiers(PEERS, name, STEADY, options);
  }
  await compareTiers(['Forewarm'], 'a plain value', RENEWING, options);
}

export async function compareTiers(
  tiers: TierName[],
  name: CaseName,
  { lifeMs, sampleMs }: Timing,
  { redisUrl, rounds }: BenchOptions,
): Promise<void> {
  console.log(`With ${name}, and copies that live ${lifeMs / 1000} s:`);
  async function prepare(tier: TierName): Promise<Child<LocalReader> & { name: string }> {
    const reader = await startChild<LocalReader>(new URL('reader.ts', import.meta.url), {
      load: () => Promise.reject(new Error('A local hit must not reach the origin')),
    });
    await reader.api.fill(tier, name, coldSettings(redisUrl, lifeMs), KEYS);
    await reader.api.hitsPerSecond(WARM_UP_MS);
    return { name: tier, ...reader };
  }
  const subjects = await pMap(tiers, prepare, { concurrency: 2 });
  await compareInRounds(subjects, rounds, async ({ api }) => ({
    'Million hits/s': (await api.hitsPerSecond(sampleMs)) / 1e6,
  }));
  await Promise.all(subjects.map((subject) => subject.stop()));
}
