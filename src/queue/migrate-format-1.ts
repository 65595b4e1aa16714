import type { Definition } from '../keys/key.js';
import { runScript } from '../redis/scripts.js';
import { jobData } from './job.js';
import { originKey, originKeys } from './names.js';
import type { Producer } from './producer.js';
import type { Queues } from './queues.js';

const PAGE = 500;
/** The count to which 0.1.0 set BullMQ's limiter in order to pause an origin. */
const PAUSED_COUNT = Number.MAX_SAFE_INTEGER;

/** Gives jobs to the keys that 0.1.0 kept outside the queue, in a sorted set for each pattern. */
export async function migratePendingKeys(
  definition: Definition,
  queues: Queues,
  producer: Producer,
): Promise<void> {
  const { connection, names } = queues;
  const pending = originKey(names, definition.origin.name, `pending:${definition.slug}`);
  const asks = originKey(names, definition.origin.name, 'asks');
  for (;;) {
    const members = await connection.run((client) => client.zrange(pending, 0, `${PAGE - 1}`));
    if (members.length === 0) return;
    const texts = await connection.run((client) => client.hmget(asks, ...members));
    const keys = jobData.shape.asks.parse(texts.flatMap((text) => (text === null ? [] : JSON.parse(text))));
    await Promise.all(
      keys.map((key) => producer.enqueue(definition, key.reason === 'warm' ? 'warm' : 'refresh', key)),
    );
    await connection.run((client) =>
      Promise.all([client.zrem(pending, members), client.hdel(asks, ...members)]),
    );
  }
}

/** 0.1.0 kept an origin's concurrency and its pause in BullMQ's own settings. */
export async function migrateLimits(origin: string, queues: Queues): Promise<void> {
  const [pausedMs] = await queues.run(origin, (queue) =>
    Promise.all([queue.getRateLimitTtl(PAUSED_COUNT), queue.removeGlobalConcurrency()]),
  );
  if (pausedMs <= 0) return;
  await runScript(queues.connection, 'pause', {
    keys: [originKeys(queues.names, origin).limits],
    args: [pausedMs],
  });
}
