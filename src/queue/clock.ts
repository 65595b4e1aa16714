import type { JobsOptions, RedisQueueBackend } from 'bullmq';
import type { ServerTime } from '../redis/clock.js';
import { REPEAT_SETTINGS } from './repeat.js';

/** The scripts that delay jobs or promote the delayed ones. Each is told the time by its caller. */
const TIMED = new Set([
  'moveToActive',
  'moveToFinished',
  'moveToDelayed',
  'addJobScheduler',
  'updateJobScheduler',
]);

/** BullMQ times delayed jobs and ticks by `Date.now()`, and takes no other clock. This puts Redis's in its place. */
export function followClock(backend: RedisQueueBackend, time: ServerTime): void {
  // Bull Board can use a queue before the clock has been read.
  const now = (): number => Math.floor(time.now()) || Date.now();
  const execCommand = backend.execCommand.bind(backend);
  const addJob = backend.addJobToTransaction.bind(backend);
  const addScheduler = backend.addJobScheduler.bind(backend);
  const updateScheduler = backend.updateJobSchedulerNextMillis.bind(backend);

  backend.execCommand = (client, script, args) => {
    // By value, since BullMQ's releases move their arguments about. A tick's own time comes earlier.
    const index = TIMED.has(script) ? args.findLastIndex(isHostTime) : -1;
    return execCommand(client, script, index < 0 ? args : args.with(index, now()));
  };
  backend.addJobToTransaction = (client, job, ...rest) =>
    addJob(client, { ...job, timestamp: now() }, ...rest);

  // Not in the repeat strategy: BullMQ moves its answer up to the host's time.
  backend.addJobScheduler = (id, _next, data, template, repeat, opts, ...rest) => {
    const tick = tickAfter(now(), data, opts);
    return addScheduler(id, tick.prevMillis, data, template, repeat, tick, ...rest);
  };
  backend.updateJobSchedulerNextMillis = (id, _next, data, opts, lastJobId) => {
    // The last tick can have been promoted early: by hand, or by a worker whose reading is a little ahead.
    const tick = tickAfter(Math.max(now(), Number(lastJobId?.split(':').at(-1))), data, opts);
    return updateScheduler(id, tick.prevMillis, data, tick, lastJobId);
  };
}

function isHostTime(value: unknown): boolean {
  return typeof value === 'number' && Math.abs(value - Date.now()) < 60_000;
}

/** The options of a schedule's next job, in which BullMQ calls the job's own time `prevMillis`. */
function tickAfter(after: number, data: string, opts: JobsOptions) {
  const { repeat } = opts as { repeat: object };
  return { ...opts, prevMillis: REPEAT_SETTINGS.repeatStrategy(after, repeat, JSON.parse(data).pattern) };
}
