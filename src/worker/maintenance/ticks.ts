import { settlesWithin } from '../../deadline.js';
import { messageOf } from '../../errors.js';
import { definitionId } from '../../keys/key.js';
import { formatDuration } from '../../options.js';
import type { Loader } from '../../origins/handler.js';
import type { Delivery, JobResult } from '../../queue/consumer.js';
import { tickData } from '../../queue/job.js';
import { handBack } from '../hand-back.js';
import type { Services } from '../services.js';

const KEYS_PER_STEP = 1000;

/** Runs a schedule's tick. It only asks for refreshes, so a slow load cannot hold up or overlap the next. */
export async function runTick(services: Services, delivery: Delivery): Promise<JobResult> {
  const { data } = tickData.safeParse(delivery.data);
  if (data === undefined) return { kind: 'done', summary: 'ignored: not a Forewarm job' };
  const now = services.queueTime.now();
  const dueAt = delivery.tickAt ?? now;
  // It was promoted by hand, or by a worker whose reading of the clock is a little ahead.
  if (dueAt - now >= 1) return { kind: 'later', delayMs: Math.ceil(dueAt - now) };

  const handler = services.handlers.get(definitionId(data.pattern, data.version));
  try {
    if (handler?.schedule === undefined)
      return await handBack(services, { ...data, scheduled: true }, delivery, dueAt);
    return { kind: 'done', summary: `asked for ${await askForAll(services, handler)} keys` };
  } catch (error) {
    services.reporter.failed(`the schedule of ${data.pattern}`, error);
    return { kind: 'failed', message: messageOf(error) };
  }
}

async function askForAll({ invalidator, producer, connections }: Services, handler: Loader): Promise<number> {
  const { key } = handler;
  const entryKeyOf = connections.names.entries(key);
  const ask = async (input: unknown): Promise<void> => {
    const params = key.naming.parse(input);
    const name = key.naming.name(params);
    await invalidator.entries.markDue(entryKeyOf(name));
    await producer.enqueue(key, 'refresh', {
      key: name,
      reason: 'schedule',
      params: key.naming.pack(params),
      seen: 0,
    });
  };

  const inputs = await paramsOf(handler);
  // One bad item must not cost the others their refresh.
  let firstFailure: PromiseRejectedResult | undefined;
  for (let start = 0; start < inputs.length; start += KEYS_PER_STEP) {
    const results = await Promise.allSettled(inputs.slice(start, start + KEYS_PER_STEP).map(ask));
    firstFailure ??= results.find((result) => result.status === 'rejected');
  }
  if (firstFailure) throw firstFailure.reason;
  return inputs.length;
}

async function paramsOf({ schedule, timeout }: Loader): Promise<unknown[]> {
  if (typeof schedule?.params !== 'function') return schedule?.params ?? [];
  const listed = Promise.resolve(schedule.params());
  if (!(await settlesWithin(listed, timeout))) {
    throw new Error(`its params function timed out after ${formatDuration(timeout)}`);
  }
  return [...((await listed) as Iterable<unknown>)];
}
