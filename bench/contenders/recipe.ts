import type { Cache, Load } from '../harness/contender.js';

/** A hand-written cache whose reads wait only when they call the origin themselves. */
export function recipe(
  get: (id: number, load: Load) => Promise<unknown>,
  load: Load,
  close: Cache['close'],
): Cache {
  return {
    get: (id) => get(id, load),
    async read(id) {
      let waited = false;
      const value = await get(id, () => {
        waited = true;
        return load(id);
      });
      return { value, waited };
    },
    close,
  };
}
