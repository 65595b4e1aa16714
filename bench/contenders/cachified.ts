import { type Cache, cachified, totalTtl } from '@epic-web/cachified';
import type { Contender, PlainCache } from '../harness/contender.js';
import { connect } from './client.js';
import { keyStem } from './naming.js';

/** It ships no Redis adapter, so this is the least one that its interface allows. No value check, no reporter. */
export default {
  async openReader(settings, load) {
    const redis = await connect(settings);
    const cache: Cache = {
      async get(key) {
        const stored = await redis.get(key);
        return stored === null ? null : JSON.parse(stored);
      },
      set: (key, entry) => redis.set(key, JSON.stringify(entry), 'PX', totalTtl(entry.metadata)),
      delete: (key) => redis.del(key),
    };
    const stem = keyStem(settings);
    const swr = settings.refreshMs ?? 0;
    const ttl = settings.ttlMs - swr;
    return {
      get: (id) => cachified({ key: `${stem}:${id}`, cache, ttl, swr, getFreshValue: () => load(id) }),
      close: () => redis.quit(),
    };
  },
} satisfies Contender<PlainCache>;
