import { notStrictEqual } from 'node:assert';
import { Read } from '../../../dist/reader/hit/read.js';
import { LocalCache } from '../../../dist/reader/local/local-cache.js';
import { monotonicNow } from '../../../dist/redis/monotonic.js';

const COUNTING = /counters\.(reads|age)\b[^;]*;/g;

/** Takes the metrics out of this process's hits, for a baseline. Forewarm has no such option. */
export function stopMetering(): void {
  recompile(Read.prototype, 'resolve');
  recompile(LocalCache.prototype, 'quickHit');
}

// The increments are inline, so there is no method to replace with an empty one.
function recompile(prototype: object, method: string): void {
  const source = String(Reflect.get(prototype, method));
  const bare = source.replace(COUNTING, ';');
  notStrictEqual(bare, source, `${method} no longer counts anything`);
  const build = new Function('monotonic_js_1', `'use strict'; return { ${bare} };`);
  Object.assign(prototype, build({ monotonicNow }));
}
