import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { readTrace } from '../../scripts/demo/trace.js';
import { startProxy } from '../../test/support/proxy.js';
import { CACHE_ASIDE, entrant, FOREWARM } from '../contenders/entrants.js';
import { installLibraries, LIBRARIES } from '../contenders/field.js';
import type { Client, Entrant } from '../harness/contender.js';
import type { Pace, Plan } from '../harness/drive.js';
import { type Fleet, withFleet } from '../harness/fleet.js';
import { redisCpuUs } from '../harness/meters/cpu.js';
import { countingOrigin } from '../harness/origin.js';
import { deal, planReads } from '../harness/plans.js';
import { coldSettings } from '../harness/private-redis.js';
import { printResults } from '../harness/report/results.js';
import { assertAllRight, summarise } from '../harness/report/summary.js';
import { type BenchOptions, choose, type Figures, measureInRounds } from '../harness/rounds.js';
import { SHAPES } from '../harness/values.js';
import { watchMachine } from './machine.js';
import { countWaits } from './waits.js';

export const TRACE_DEFAULTS = {
  reads: 14_000,
  rate: 2000,
  /** Seconds. */
  ttl: 3600,
  /** Milliseconds, as is `delay`. */
  origin: 10,
  delay: 0,
  /** Pipelining gains nothing at one read a turn. */
  client: 'unpipelined' as Client,
};

type Setup = BenchOptions & typeof TRACE_DEFAULTS;

interface Subject extends Entrant {
  memoryTier?: boolean;
}

const READERS = 2;
const WARM_UP_IN_FLIGHT = 64;
/** The end of the warm-up runs at the measured pace, so that V8 has compiled the code of single reads. */
const PACED_WARM_UP_READS = 2000;
/** Up to this TTL, in seconds, values expire during a run, so the libraries refresh them in the background. */
const SHORT_TTL = 60;
const { make } = SHAPES['200 B'];

/** The other libraries keep their values in one place, memory or Redis. */
const TIERED_LIBRARIES = ['bentocache', 'cache-manager', 'layered-loader'];

const SUBJECTS: Subject[] = [
  ...[FOREWARM, CACHE_ASIDE, ...LIBRARIES].map((subject) => ({ ...subject, name: `${subject.name}, Redis` })),
  ...[FOREWARM, ...choose(LIBRARIES, TIERED_LIBRARIES)].map((subject) => ({
    ...subject,
    name: `${subject.name}, memory`,
    memoryTier: true,
  })),
  entrant('The harness alone', 'harness-alone.ts'),
];

export async function trace(options: BenchOptions): Promise<void> {
  const setup: Setup = { ...TRACE_DEFAULTS, ...options } as Setup;
  const subjects = setup.only ? choose(SUBJECTS, setup.only) : SUBJECTS;
  const ids = await readTrace(setup.trace as string);
  const [warmUp, measured] = [ids.slice(0, -setup.reads), ids.slice(-setup.reads)];
  console.log(
    `With ${installLibraries()}; their client is ${setup.client}.\n` +
      `The last ${measured.length} reads, after the ${warmUp.length} before them as a warm-up, dealt to ${READERS} ` +
      `reader processes at a synthetic ${setup.rate} reads/s in all, one read a turn. The TTL is ${setup.ttl} s, ` +
      `the origin takes ${setup.origin} ms, and ${setup.delay} ms is added to each round trip to Redis. ` +
      'Forewarm has its defaults and one worker; in memory, it has `local: true`.',
  );
  const samples = await measureInRounds(subjects, setup.rounds, (subject) =>
    replay(subject, warmUp, measured, setup),
  );
  printResults(
    `Rounds: ${setup.rounds}. CPU is in µs per read, and includes the harness's share of the readers. ` +
      'A read waited if an origin call for its key ended while it ran.',
    [...samples].map(([{ name }, figures]) => ({ name, figures })),
  );
}

async function replay(
  subject: Subject,
  warmUp: number[],
  measured: number[],
  setup: Setup,
): Promise<Figures> {
  const redis = new Redis(setup.redisUrl);
  const proxy = setup.delay > 0 ? await startProxy(setup.redisUrl) : undefined;
  const settings = {
    ...coldSettings(proxy?.url ?? setup.redisUrl, setup.ttl * 1000),
    refreshMs: setup.ttl <= SHORT_TTL ? Math.ceil(setup.ttl / 5) * 1000 : undefined,
    client: setup.client,
    memoryTier: subject.memoryTier,
  };
  let hurried = true;
  const origin = countingOrigin((id) => (hurried ? make(id) : sleep(setup.origin, make(id))), 0);
  const pace = { perSecond: setup.rate / READERS, oneATurn: true };
  try {
    await redis.flushall('SYNC');
    return await withFleet(
      { entrant: subject, settings, origin, readers: READERS, workers: 1 },
      async (fleet) => {
        const hurriedPlans = plans(warmUp.slice(0, -PACED_WARM_UP_READS), { inFlight: WARM_UP_IN_FLIGHT });
        assertAllRight(subject.name, await fleet.run(hurriedPlans));
        hurried = false;
        proxy?.delay(setup.delay);
        assertAllRight(subject.name, await fleet.run(plans(warmUp.slice(-PACED_WARM_UP_READS), pace)));
        return measure(subject, fleet, plans(measured, pace), redis);
      },
    );
  } finally {
    redis.disconnect();
    await proxy?.close();
  }
}

function plans(ids: number[], pace: Pace): Plan[] {
  return deal(ids, READERS).map((hand) => ({ ...planReads(hand, pace, make), valuesOnly: true }));
}

async function measure({ name }: Subject, fleet: Fleet, plans: Plan[], redis: Redis): Promise<Figures> {
  const cpuUs = async () => ({ ...(await fleet.cpuUs()), redis: await redisCpuUs(redis) });
  const busyPercent = watchMachine();
  const before = await cpuUs();
  const run = await fleet.run(plans);
  const after = await cpuUs();
  const busy = busyPercent();
  assertAllRight(name, run);

  const { reads, loads, p50Ms, p99Ms } = summarise(run, 0);
  const perRead = (part: keyof typeof before): number => (after[part] - before[part]) / reads;
  return {
    CPU: perRead('readers') + perRead('workers') + perRead('redis'),
    Readers: perRead('readers'),
    Worker: perRead('workers'),
    Redis: perRead('redis'),
    'Median, µs': p50Ms * 1000,
    'p99, ms': p99Ms,
    'Origin calls': loads,
    'Waited, %': (100 * countWaits(run)) / reads,
    'Machine busy, %': Math.round(busy),
  };
}
