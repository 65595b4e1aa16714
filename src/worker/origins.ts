import type { Origin } from '../keys/origin.js';
import type { Loader } from '../origins/handler.js';
import { urgencyOf } from '../queue/job.js';
import type { Lull } from '../queue/lull.js';
import type { Services } from './services.js';

export interface ServedOrigin {
  readonly origin: Origin;
  readonly handlers: Loader[];
}

export function byOrigin(handlers: Iterable<Loader>): ServedOrigin[] {
  const origins = new Map<string, ServedOrigin>();
  for (const handler of handlers) {
    const { origin } = handler.key;
    const served = origins.get(origin.name) ?? { origin, handlers: [] };
    served.handlers.push(handler);
    origins.set(origin.name, served);
  }
  return [...origins.values()];
}

/**
 * Puts an origin's limit and its batch settings in Redis, and replaces batch jobs that have been lost.
 * Tells its consumer's `lull` whether there was any work.
 */
export async function enlist(
  { queues, producer, statistics }: Services,
  { origin, handlers }: ServedOrigin,
  lull: Lull | undefined,
): Promise<void> {
  const patterns = handlers.map(({ key, batchSize }) => ({ key, batched: batchSize > 1 }));
  const askedAt = performance.now();
  const work = await queues.backlog.enlist(origin, patterns);
  lull?.observe(work === null, askedAt);
  if (work === null) return;
  const [waiting, priorities] = work;
  // Not awaited, and not reported: it is only for a chart, and a full Redis refuses it.
  if (waiting > 0) statistics.recordBacklog(origin.name, waiting).catch(() => {});
  await Promise.all(
    handlers.map(({ key }, index) => priorities[index] && producer.nudge(key, urgencyOf(priorities[index]))),
  );
}
