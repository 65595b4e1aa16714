import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { z } from 'zod';

const value = z.object({ shop: z.string(), n: z.number() });
export const inVersion = (version: number) =>
  defineKey('item:{id}', {
    ttl: '1m',
    stale: '1m',
    staleIfError: '5m',
    version,
    value,
    tags: (_params, { shop }) => [`shop:${shop}`],
  });
export const item = inVersion(1);
export const a = { id: 'a' };
export const b = { id: 'b' };

/** Numbers its loads. Each id is its own shop. */
export function origin() {
  const state = { reasons: [] as string[], during: (): unknown => undefined };
  const handler = defineHandler(item, {
    async load({ id }, { reason }) {
      const n = state.reasons.push(reason);
      await state.during();
      return id === 'none' ? null : { shop: id, n };
    },
  });
  return { state, handlers: [handler] };
}
