import { sum } from 'simple-statistics';
import { type Child, startChild } from './children.js';
import type { Entrant, Settings } from './contender.js';
import type { Plan, Read } from './drive.js';
import type { Member } from './member.js';
import type { Origin, OriginCall } from './origin.js';

export interface FleetOptions {
  entrant: Entrant;
  settings: Settings;
  origin: Origin;
  readers: number;
  /** Started only for a contender that has workers. */
  workers: number;
}

export interface Run {
  /** Epoch milliseconds. */
  startedAt: number;
  durationMs: number;
  reads: Read[];
  calls: OriginCall[];
}

export interface Fleet {
  /** Gives each reader the plan at its index. */
  run(plans: Plan[]): Promise<Run>;
  /** Drains a worker, ends its process and starts another. Gives how long the drain took, in ms. */
  restartWorker(index: number): Promise<number>;
  readsDone(): Promise<number>;
  /** The CPU time so far, in µs: of the readers while they ran plans, and of the workers. */
  cpuUs(): Promise<{ readers: number; workers: number }>;
  loadTimes(): Promise<Map<number, number>>;
}

const MEMBER = new URL('member.ts', import.meta.url);

async function cpuUsOf(members: Child<Member>[]): Promise<number> {
  return sum(await Promise.all(members.map(({ api }) => api.cpuUs())));
}

/** Starts a contender's reader and worker processes, and ends them after `use`. */
export async function withFleet<T>(options: FleetOptions, use: (fleet: Fleet) => Promise<T>): Promise<T> {
  const { entrant, settings, origin } = options;

  async function startMember(open: 'openReader' | 'openWorker'): Promise<Child<Member>> {
    const member = await startChild<Member>(MEMBER, { load: origin.load });
    await member.api[open](entrant.module, settings);
    return member;
  }
  const startMembers = (length: number, open: 'openReader' | 'openWorker'): Promise<Child<Member>[]> =>
    Promise.all(Array.from({ length }, () => startMember(open)));

  const [readers, workers] = await Promise.all([
    startMembers(options.readers, 'openReader'),
    startMembers(entrant.hasWorkers ? options.workers : 0, 'openWorker'),
  ]);
  const members = (): Child<Member>[] => [...readers, ...workers];

  try {
    return await use({
      async run(plans) {
        const startedAt = Date.now();
        const reads = await Promise.all(readers.map(({ api }, index) => api.drive(plans[index] as Plan)));
        const durationMs = Date.now() - startedAt;
        return { startedAt, durationMs, reads: reads.flat(), calls: origin.calls.splice(0) };
      },
      async restartWorker(index) {
        const old = workers[index] as Child<Member>;
        const start = performance.now();
        await old.api.closeWorker();
        const drainMs = performance.now() - start;
        await old.stop();
        workers[index] = await startMember('openWorker');
        return drainMs;
      },
      readsDone: async () => sum(await Promise.all(readers.map(({ api }) => api.readsDone()))),
      cpuUs: async () => ({ readers: await cpuUsOf(readers), workers: await cpuUsOf(workers) }),
      async loadTimes() {
        const times = await Promise.all(members().map(({ api }) => api.loadTimes()));
        return new Map(times.flatMap((byId) => [...byId]));
      },
    });
  } finally {
    await Promise.all(members().map((member) => member.stop()));
  }
}
