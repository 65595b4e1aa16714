import { defineHandler } from 'forewarm/worker';
import type { Load, Settings } from '../contender.js';
import { productKey } from './forewarm-key.js';

export function workerOptions({ prefix, ttlMs }: Settings, load: Load, tags?: () => string[]) {
  return { prefix, handlers: [defineHandler(productKey(ttlMs, tags), { load: ({ id }) => load(id) })] };
}
