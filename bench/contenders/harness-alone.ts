import type { Contender, PlainCache } from '../harness/contender.js';
import { SHAPES } from '../harness/values.js';

/** Makes each value on the spot, to show what pacing and checking the reads cost every contender. */
export default {
  openReader: async () => ({ get: async (id) => SHAPES['200 B'].make(id), close: async () => {} }),
} satisfies Contender<PlainCache>;
