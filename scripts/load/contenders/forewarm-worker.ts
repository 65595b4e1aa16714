import { defineHandler } from 'forewarm/worker';
import type { Load, Settings } from '../contender.js';
import { productKey } from './forewarm-key.js';

export interface Variant {
  tags?: () => string[];
  refreshAhead?: boolean;
}

export function workerOptions({ prefix, ttlMs }: Settings, load: Load, { tags, refreshAhead }: Variant = {}) {
  return {
    prefix,
    handlers: [defineHandler(productKey(ttlMs, tags), { load: ({ id }) => load(id), refreshAhead })],
  };
}
