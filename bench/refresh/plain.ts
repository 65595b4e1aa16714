import { Queue, Worker } from 'bullmq';
import { FOREWARM_IOREDIS } from '../contenders/client.js';
import { CONCURRENCY, closing, type Drain, inSlices } from './drain.js';

const { Redis } = FOREWARM_IOREDIS;
const QUEUE = 'refresh';

/** BullMQ with one job per key, whose processor stores the JSON. */
export const plain: Drain = {
  async enqueue({ redisUrl, prefix }, ids) {
    const jobOf = (id: number) => ({ name: 'product', data: { id }, opts: { removeOnComplete: true } });
    await closing(new Queue(QUEUE, { connection: { url: redisUrl }, prefix }), (queue) =>
      inSlices(ids, (slice) => queue.addBulk(slice.map(jobOf))),
    );
  },

  async work({ redisUrl, prefix, ttlMs }, load) {
    const redis = new Redis(redisUrl, { enableAutoPipelining: true });
    const worker = new Worker<{ id: number }>(
      QUEUE,
      async ({ data: { id } }) => {
        await redis.set(keyOf(prefix, id), JSON.stringify(await load(id)), 'PX', ttlMs);
      },
      { connection: { url: redisUrl }, prefix, concurrency: CONCURRENCY },
    );
    await worker.waitUntilReady();
    return { close: () => worker.close().finally(() => redis.disconnect()) };
  },

  async stored({ redisUrl, prefix }, ids) {
    const redis = new Redis(redisUrl);
    const texts = await inSlices(ids, (slice) => redis.mget(slice.map((id) => keyOf(prefix, id)))).finally(
      () => redis.disconnect(),
    );
    return texts.map((text) => text && JSON.parse(text));
  },
};

function keyOf(prefix: string, id: number): string {
  return `${prefix}:product:${id}`;
}
