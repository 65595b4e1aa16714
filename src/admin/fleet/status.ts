import { slugOf } from '../../keys/key.js';
import type { WorkerRecord } from '../../observability/fleet.js';
import { BACKLOG_LEVEL, type Slot } from '../../observability/statistics.js';
import type { QueueState } from '../../queue/queue-state.js';
import { Schedulers, type StoredSchedule } from '../../queue/schedulers.js';
import type { Operator } from '../operator.js';
import { type HolderReport, holderReports } from './local-copies.js';
import { type PatternReport, patternReports } from './patterns.js';

export interface OriginState extends QueueState {
  readonly origin: string;
  /** As its newest worker defines it. */
  readonly concurrency: number | undefined;
  /** The patterns of `openBreakers`. */
  readonly breakers: string[];
}

export interface Status {
  readonly workers: WorkerRecord[];
  readonly queues: OriginState[];
  readonly schedules: StoredSchedule[];
  readonly patterns: PatternReport[];
  readonly holders: HolderReport[];
}

export async function fleetStatus(operator: Operator): Promise<Status> {
  const [workers, schedules, patterns] = await Promise.all([
    operator.fleet.workers(),
    new Schedulers(operator.queues).list(),
    patternReports(operator),
  ]);
  const origins = new Set([...servedOrigins(workers), ...patterns.map(({ origin }) => origin)]);
  const queues = await Promise.all(
    [...origins].sort().map((origin) => originState(operator, origin, workers)),
  );
  const holders = await holderReports(operator, patterns);
  return { workers, queues, schedules, patterns, holders };
}

async function originState(
  { queues }: Operator,
  origin: string,
  workers: readonly WorkerRecord[],
): Promise<OriginState> {
  const state = await queues.state(origin);
  const served = workers
    .toSorted((a, b) => b.startedAt - a.startedAt)
    .flatMap(({ handlers }) => handlers.filter((handler) => handler.origin === origin));
  const broken = served.filter(({ pattern, version }) =>
    state.openBreakers.includes(slugOf(pattern, version)),
  );
  return {
    origin,
    ...state,
    concurrency: served[0]?.concurrency,
    breakers: [...new Set(broken.map(({ pattern }) => pattern))],
  };
}

export function servedOrigins(workers: readonly WorkerRecord[]): Set<string> {
  return new Set(workers.flatMap(({ handlers }) => handlers.map(({ origin }) => origin)));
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
export async function recentSeconds(operator: Operator, { workers, queues }: Status): Promise<Second[]> {
  const { now, slots } = await operator.statistics.seconds();
  const byStart = new Map(slots.map((slot) => [slot.t, slot]));
  const current = now - (now % 1000);
  // Workers report the backlog of their own origins.
  const served = servedOrigins(workers);
  const unreported = queues
    .filter(({ origin, waiting }) => waiting > 0 && !served.has(origin))
    .map((queue) => estimateBacklog(queue, slots, now));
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
      backlog:
        levels.reduce((sum, [, level = 0]) => sum + level, 0) +
        unreported.reduce((sum, at) => sum + at(t), 0),
    };
  });
}

/** With no worker a backlog only grows: from its last report, or else from its oldest job, to what it is now. */
function estimateBacklog(
  { origin, waiting, oldestMs }: OriginState,
  slots: readonly Slot[],
  now: number,
): (t: number) => number {
  const oldestAt = now - oldestMs;
  const report = slots.findLast((slot) => slot.t > oldestAt && slot[BACKLOG_LEVEL + origin] !== undefined);
  const [since, level] = report ? [report.t, report[BACKLOG_LEVEL + origin] ?? 0] : [oldestAt, 1];
  return (t) => (t <= since ? 0 : Math.round(level + ((waiting - level) * (t - since)) / (now - since)));
}
