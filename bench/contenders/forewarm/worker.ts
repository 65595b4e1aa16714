import { defineHandler } from '../../../dist/worker.js';
import type { Load, Settings } from '../../harness/contender.js';
import { prefixOption } from '../naming.js';
import { productKey } from './key.js';

export interface Variant {
  tags?: () => string[];
  refreshAhead?: boolean;
}

export function workerOptions(settings: Settings, load: Load, { tags, refreshAhead }: Variant = {}) {
  return {
    ...prefixOption(settings),
    handlers: [defineHandler(productKey(settings, tags), { load: ({ id }) => load(id), refreshAhead })],
  };
}
