import { ok } from 'node:assert';
import type { ChildOptions } from '../children.js';

/** For a child that calls `liveHeapBytes`. */
export const WITH_GC: ChildOptions = { env: { NODE_OPTIONS: '--expose-gc' } };

export function liveHeapBytes(): number {
  ok(gc);
  gc();
  return process.memoryUsage().heapUsed;
}
