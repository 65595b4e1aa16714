import type { Queue } from 'bullmq';
import { slugOf } from '../keys/key.js';
import { SCHEDULES } from '../redis/names.js';
import { SCHEDULE_FORMAT, type TickData, tickData } from './job.js';
import type { Queues } from './queues.js';

export interface Schedule {
  readonly pattern: string;
  readonly version: number;
  readonly cron: string;
  readonly tz: string;
}

export interface StoredSchedule extends Schedule {
  readonly next: number;
}

const LIVE_STATES = new Set(['delayed', 'waiting', 'prioritized', 'active']);

/** BullMQ's job schedulers: one per key definition, in a queue of their own, so that no backlog holds up a tick. */
export class Schedulers {
  private readonly queues: Queues;

  constructor(queues: Queues) {
    this.queues = queues;
  }

  async list(): Promise<StoredSchedule[]> {
    const schedulers = await this.run((queue) => queue.getJobSchedulers());
    return schedulers.flatMap((scheduler) => {
      const { data } = tickData.safeParse(scheduler?.template?.data);
      if (data === undefined) return [];
      const { pattern: cron = '', tz = 'UTC', next = 0 } = scheduler;
      return [{ pattern: data.pattern, version: data.version, cron, tz, next }];
    });
  }

  /** This deletes a tick that is due, so compare first. */
  async put({ pattern, version, cron, tz }: Schedule): Promise<void> {
    const data: TickData = { v: SCHEDULE_FORMAT, pattern, version };
    await this.run((queue) =>
      queue.upsertJobScheduler(slugOf(pattern, version), { pattern: cron, tz }, { name: pattern, data }),
    );
  }

  async remove({ pattern, version }: Schedule): Promise<void> {
    await this.run((queue) => queue.removeJobScheduler(slugOf(pattern, version)));
  }

  /** What is left of the lost job would collide with its replacement, and goes only after its scheduler. */
  async repair(broken: StoredSchedule): Promise<void> {
    await this.remove(broken);
    await this.run((queue) => queue.remove(nextJobId(broken)));
    await this.put(broken);
  }

  /** Each tick adds the next, so a schedule whose next job has been deleted would never run again. */
  isBroken(schedule: StoredSchedule): Promise<boolean> {
    const { pattern, version, next } = schedule;
    const id = slugOf(pattern, version);
    return this.run(async (queue) => {
      if (LIVE_STATES.has(await queue.getJobState(nextJobId(schedule)))) return false;
      // It may simply have run since it was listed.
      return (await queue.getJobScheduler(id))?.next === next;
    });
  }

  private run<T>(command: (queue: Queue) => Promise<T>): Promise<T> {
    return this.queues.run(SCHEDULES, command);
  }
}

function nextJobId({ pattern, version, next }: StoredSchedule): string {
  return `repeat:${slugOf(pattern, version)}:${next}`;
}
