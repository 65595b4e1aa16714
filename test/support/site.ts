import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';

export const options = { ttl: '10m', wait: '20s' } as const;
export const row = defineKey('row:{id}', { ...options, tags: ({ id }) => [`row:${id}`] });
export const list = defineKey('list:{id}', options);
export const page = defineKey('page:{id}', options);
export const one = { id: '1' };

/** A page is made from a list, which is made from the row of the same id. */
export function siteHandlers(origin: {
  row?: string | undefined;
  storesList?: boolean;
  beforeEnd?: () => unknown;
}) {
  return [
    defineHandler(row, { load: () => origin.row }),
    defineHandler(list, {
      async load(params, ctx) {
        if (origin.storesList === false) ctx.setTtl(0);
        return [await ctx.get(row, params)];
      },
    }),
    defineHandler(page, {
      async load(params, ctx) {
        const made = `page of ${await ctx.get(list, params)}`;
        await origin.beforeEnd?.();
        return made;
      },
    }),
  ];
}
