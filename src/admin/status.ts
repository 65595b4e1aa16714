import type { WorkerRecord } from '../observability/fleet.js';
import { BACKLOG_LEVEL } from '../observability/statistics.js';
import type { QueueState } from '../queue/queue-state.js';
import { Schedulers, type StoredSchedule } from '../queue/schedulers.js';
import type { Operator } from './operator.js';
import { type PatternReport, patternReports } from './patterns.js';

export interface Status {
  readonly workers: WorkerRecord[];
  readonly queues: (QueueState & { readonly origin: string })[];
  readonly schedules: StoredSchedule[];
  readonly patterns: PatternReport[];
}

export async function fleetStatus(operator: Operator): Promise<Status> {
  const [workers, schedules, patterns] = await Promise.all([
    operator.fleet.workers(),
    new Schedulers(operator.queues).list(),
    patternReports(operator),
  ]);
  const origins = new Set(
    [...workers.flatMap(({ handlers }) => handlers), ...patterns].map(({ origin }) => origin),
  );
  const queues = await Promise.all(
    [...origins].sort().map(async (origin) => ({ origin, ...(await operator.queues.state(origin)) })),
  );
  return { workers, queues, schedules, patterns };
}

/** One second of the whole fleet. Processes report once a second, so a count may land a second late. */
export interface Second {
  /** Redis time, in milliseconds. */
  readonly t: number;
  readonly reads: number;
  readonly misses: number;
  readonly errors: number;
  readonly calls: number;
  readonly loads: number;
  readonly failed: number;
  readonly backlog: number;
}

/** Every whole second of the last five minutes, oldest first. */
export async function recentSeconds(operator: Operator): Promise<Second[]> {
  const { now, slots } = await operator.statistics.seconds();
  const byStart = new Map(slots.map((slot) => [slot.t, slot]));
  const current = now - (now % 1000);
  return Array.from({ length: 298 }, (_, index) => {
    const t = current - (298 - index) * 1000;
    const slot = byStart.get(t) ?? { t };
    const { reads = 0, misses = 0, errors = 0, calls = 0, loads = 0, failed = 0 } = slot;
    const levels = Object.entries(slot).filter(([name]) => name.startsWith(BACKLOG_LEVEL));
    return {
      t,
      reads,
      misses,
      errors,
      calls,
      loads,
      failed,
      backlog: levels.reduce((sum, [, level = 0]) => sum + level, 0),
    };
  });
}
