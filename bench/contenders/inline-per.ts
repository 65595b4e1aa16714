import type { Contender, Load } from '../harness/contender.js';
import { connect } from './client.js';
import { keyStem } from './naming.js';
import { recipe } from './recipe.js';

interface Scripts {
  readWithTtl(key: string): Promise<[stored: string | null, leftMs: number]>;
}

const READ_WITH_TTL = "return { redis.call('GET', KEYS[1]), redis.call('PTTL', KEYS[1]) }";
const BETA = 1;

/** XFetch as published: the reader that the check chooses recomputes, and waits for that itself. */
export default {
  async openReader(settings, origin) {
    const client = await connect(settings, {
      readWithTtl: { lua: READ_WITH_TTL, numberOfKeys: 1, readOnly: true },
    });
    const redis = client as typeof client & Scripts;
    const stem = keyStem(settings);
    async function get(id: number, load: Load): Promise<unknown> {
      const key = `${stem}:${id}`;
      const [stored, leftMs] = await redis.readWithTtl(key);
      if (stored !== null) {
        const { value, deltaMs } = JSON.parse(stored) as { value?: unknown; deltaMs: number };
        if (-deltaMs * BETA * Math.log(Math.random()) < leftMs) return value;
      }
      const start = performance.now();
      const value = await load(id);
      const deltaMs = Math.ceil(performance.now() - start);
      await redis.set(key, JSON.stringify({ value, deltaMs }), 'PX', settings.ttlMs);
      return value;
    }
    return recipe(get, origin, () => redis.quit());
  },
} satisfies Contender;
