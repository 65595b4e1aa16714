import { Redis } from 'ioredis';
import { startCluster } from '../../scripts/redis-topologies.js';
import { FOREWARM, INLINE_PER } from '../contenders/entrants.js';
import { BARE_GET, FIELD, installLibraries, LIBRARIES } from '../contenders/field.js';
import { type FilledReader, IN_FLIGHT, KEYS } from '../harness/hits/hits.js';
import { redisCpuUs } from '../harness/meters/cpu.js';
import { printResults, type Result } from '../harness/report/results.js';
import type { BenchOptions, Figures } from '../harness/rounds.js';
import { ENTRIES, EQUAL_PREFIX, MIXED_SIZES, OWN_PREFIX, weigh } from './memory.js';
import { race } from './speed.js';
import { printTargets, type Target } from './targets.js';

const SAMPLE_MS = 300;
/** A round trip takes half as long whenever the system puts both ends on one core, so it needs many samples. */
const SINGLE = { samplesPerRound: 15, ms: 40, warmUp: { inFlight: 1, ms: 15 } };
const BUSY = `Hits/s, ${IN_FLIGHT} in flight`;
const SINGLY = 'Hits/s, one at a time';
const CPU = 'Redis CPU per hit, µs';

type Section = (options: BenchOptions, redis: Redis) => Promise<Target[]>;

/** Forewarm on its defaults, beside the libraries and recipes that could take its place. */
export async function peers(options: BenchOptions): Promise<void> {
  console.log(`With ${installLibraries()}.`);
  console.log(
    `Hits are over ${KEYS} keys, with no in-memory tier. Rounds: ${options.rounds}. ` +
      'Each cell is their median, with their range where they differ.\n',
  );
  const redis = new Redis(options.redisUrl);
  try {
    const targets: Target[] = [];
    for (const section of [small, singly, large, cluster, memory])
      targets.push(...(await section(options, redis)));
    printTargets(targets);
  } finally {
    redis.disconnect();
  }
}

async function busy({ sample }: FilledReader): Promise<Figures> {
  return { [BUSY]: (await sample(IN_FLIGHT, SAMPLE_MS)).perSecond };
}

function beatLibraries(work: string, results: Result[], atLeast: number): Target {
  return { work, results, label: BUSY, rivals: LIBRARIES, ratio: { atLeast } };
}

const small: Section = async (options, redis) => {
  const results = await race([...FIELD, BARE_GET], '200 B', options, async ({ sample }) => {
    const before = await redisCpuUs(redis);
    const { hits, perSecond } = await sample(IN_FLIGHT, SAMPLE_MS);
    const cpuUs = (await redisCpuUs(redis)) - before;
    return { [BUSY]: perSecond, [CPU]: cpuUs / hits };
  });
  printResults('Values of 200 B', results);
  return [
    beatLibraries('Hits/s, 200 B', results, 4),
    { work: CPU, results, label: CPU, rivals: [INLINE_PER], ratio: { atMost: 0.25 } },
  ];
};

const singly: Section = async (options) => {
  const rounds = options.rounds * SINGLE.samplesPerRound;
  const measure = async ({ sample }: FilledReader): Promise<Figures> => ({
    [SINGLY]: (await sample(1, SINGLE.ms)).perSecond,
  });
  const results = await race([...FIELD, BARE_GET], '200 B', { ...options, rounds }, measure, SINGLE.warmUp);
  printResults(`Values of 200 B, in ${rounds} short rounds`, results);
  return [{ work: SINGLY, results, label: SINGLY, rivals: [BARE_GET], ratio: { atLeast: 0.9 } }];
};

const large: Section = async (options) => {
  const results = await race(FIELD, '11 KB', options, busy);
  printResults('Values of 11 KB', results);
  return [beatLibraries('Hits/s, 11 KB', results, 2)];
};

const cluster: Section = async (options) => {
  const { url, stop } = await startCluster();
  const results = await race([FOREWARM, ...LIBRARIES], '200 B', { ...options, redisUrl: url }, busy).finally(
    stop,
  );
  printResults('Values of 200 B on a Cluster of three shards', results);
  return [beatLibraries('Hits/s, Cluster', results, 1.5)];
};

const memory: Section = async ({ redisUrl }, redis) => {
  const results = await weigh(FIELD, redisUrl, redis);
  printResults(`Redis memory per entry, over ${ENTRIES} entries of 200 B, in one round`, results);
  return [OWN_PREFIX, EQUAL_PREFIX, MIXED_SIZES].map((label) => ({
    work: label,
    results,
    label,
    rivals: LIBRARIES,
    ratio: { atMost: 1 },
  }));
};
