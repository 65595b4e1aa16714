import type { Settings } from '../harness/contender.js';

/** For a library with a `prefix` option. */
export function prefixOption({ prefix }: Settings): { prefix?: string } {
  return prefix === '' ? {} : { prefix };
}

/** For a contender without one: what its keys begin with. */
export function keyStem({ prefix }: Settings): string {
  return prefix === '' ? 'product' : `${prefix}:product`;
}
