import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Contender, PlainCache } from '../harness/contender.js';
import { connect } from './client.js';
import { keyStem } from './naming.js';

const UNLOCK = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end";
const LOCK_MS = 5000;
const POLL_MS = 5;

/** Cache-aside in which only the holder of a Redis lock calls the origin, while the others poll. */
export default {
  async openReader(settings, load) {
    const redis = await connect(settings);
    const stem = keyStem(settings);

    async function fillUnderLock(id: number, key: string): Promise<string | null> {
      const [lock, token] = [`lock:${key}`, randomUUID()];
      if ((await redis.set(lock, token, 'PX', LOCK_MS, 'NX')) === null) {
        await sleep(POLL_MS);
        return redis.get(key);
      }
      try {
        // The last holder may have stored it since this read missed.
        const stored = await redis.get(key);
        if (stored !== null) return stored;
        const loaded = JSON.stringify((await load(id)) ?? null);
        await redis.set(key, loaded, 'PX', settings.ttlMs);
        return loaded;
      } finally {
        await redis.eval(UNLOCK, 1, lock, token);
      }
    }

    return {
      async get(id) {
        const key = `${stem}:${id}`;
        let stored = await redis.get(key);
        while (stored === null) stored = await fillUnderLock(id, key);
        return JSON.parse(stored) ?? undefined;
      },
      close: () => redis.quit(),
    };
  },
} satisfies Contender<PlainCache>;
