import { LRUCache } from 'lru-cache';

/** Calls within `ttl` ms of an answer, or while it is on its way, share it. */
export function shared<T extends object>(ttl: number, fetchMethod: () => Promise<T>): () => Promise<T> {
  const cache = new LRUCache<'answer', T>({ max: 1, ttl, fetchMethod });
  return () => cache.forceFetch('answer');
}
