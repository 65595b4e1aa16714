import { createReader } from '../../dist/index.js';
import { createWorker, defineHandler } from '../../dist/worker.js';
import { productKey } from '../contenders/forewarm/key.js';
import type { Load } from '../harness/contender.js';
import { CONCURRENCY, closing, type Drain, inSlices } from './drain.js';

type Product = ReturnType<typeof productKey>;

function forewarm(handlerOf: (key: Product, load: Load) => ReturnType<typeof defineHandler<Product>>): Drain {
  return {
    async enqueue({ redisUrl, prefix, ttlMs }, ids) {
      const key = productKey({ ttlMs });
      await closing(createReader({ redis: redisUrl, prefix }), (reader) =>
        inSlices(ids, (slice) => Promise.all(slice.map((id) => reader.refresh(key, { id })))),
      );
    },

    async work({ redisUrl, prefix, ttlMs }, load) {
      const handlers = [handlerOf(productKey({ ttlMs }), load)];
      const worker = createWorker({ redis: redisUrl, prefix, handlers, concurrency: CONCURRENCY });
      await worker.start();
      return { close: () => worker.stop() };
    },

    async stored({ redisUrl, prefix, ttlMs }, ids) {
      const key = productKey({ ttlMs });
      const entries = await closing(createReader({ redis: redisUrl, prefix }), (reader) =>
        inSlices(ids, (slice) =>
          reader.getEntries(
            key,
            slice.map((id) => ({ id })),
            { wait: 0 },
          ),
        ),
      );
      return entries.map((entry) => ('value' in entry ? entry.value : entry));
    },
  };
}

export const single = forewarm((key, load) => defineHandler(key, { load: ({ id }) => load(id) }));

export const batched = forewarm((key, load) =>
  defineHandler(key, {
    async loadMany(items) {
      const rows = await Promise.all(items.map(({ params }) => load(params.id)));
      for (const [index, item] of items.entries()) item.resolve(rows[index]);
    },
  }),
);
