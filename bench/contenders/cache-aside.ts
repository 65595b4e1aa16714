import type { Contender, Load } from '../harness/contender.js';
import { connect } from './client.js';
import { keyStem } from './naming.js';
import { recipe } from './recipe.js';

/** `GET` and `JSON.parse`; whoever misses calls the origin and stores the result. */
export default {
  async openReader(settings, origin) {
    const redis = await connect(settings);
    const stem = keyStem(settings);
    async function get(id: number, load: Load): Promise<unknown> {
      const key = `${stem}:${id}`;
      const stored = await redis.get(key);
      if (stored !== null) return JSON.parse(stored) ?? undefined;
      const value = await load(id);
      await redis.set(key, JSON.stringify(value ?? null), 'PX', settings.ttlMs);
      return value;
    }
    return recipe(get, origin, () => redis.quit());
  },
} satisfies Contender;
