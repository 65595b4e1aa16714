import { createReader, type Reader } from 'forewarm';

// `next dev` runs this module again after each edit. A new reader each time would leave its connections open.
const shared = globalThis as { forewarmReader?: Reader };

/** A function, so that `next build`, which imports every page, needs no REDIS_URL. */
export function cache(): Reader {
  shared.forewarmReader ??= createReader({ redis: process.env.REDIS_URL });
  return shared.forewarmReader;
}
