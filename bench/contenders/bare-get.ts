import type { Contender, PlainCache } from '../harness/contender.js';
import { connect } from './client.js';
import { keyStem } from './naming.js';

/** Its `get` gives the stored JSON unparsed, and loads nothing. */
export interface BareCache extends PlainCache {
  store(id: number, json: string): Promise<unknown>;
}

/** The round trip alone, as a baseline. */
export default {
  async openReader(settings) {
    const redis = await connect(settings);
    const stem = keyStem(settings);
    return {
      get: (id) => redis.get(`${stem}:${id}`),
      store: (id, json) => redis.set(`${stem}:${id}`, json, 'PX', settings.ttlMs),
      close: () => redis.quit(),
    };
  },
} satisfies Contender<BareCache>;
