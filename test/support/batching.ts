import { defineKey } from 'forewarm';
import { defineHandler, type LoadItem } from 'forewarm/worker';
import { z } from 'zod';

export const spec = ['item:{id}', { ttl: '10m', wait: '25s' }] as const;
export const item = defineKey(spec[0], { ...spec[1], value: z.string(), tags: ({ id }) => [`tag:${id}`] });

/** A `loadMany` for `item` that records the size of each call. */
export function batching(
  each = ({ params, resolve }: LoadItem<typeof item>): unknown => resolve(params.id),
  batchSize = 100,
) {
  const sizes: number[] = [];
  const handler = defineHandler(item, {
    batchSize,
    async loadMany(items) {
      sizes.push(items.length);
      await Promise.all(items.map(each));
    },
  });
  return { handler, sizes };
}
