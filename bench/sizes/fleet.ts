import { pino } from 'pino';
import { defineKey } from '../../dist/index.js';
import { defineHandler } from '../../dist/worker.js';
import { range } from '../harness/plans.js';

export const QUIET = pino({ level: 'silent' });

/** Keys on the defaults, so each has an origin and a queue of its own. Each value is the key's id. */
export function definePatterns(count: number) {
  const keys = range(count).map((index) =>
    defineKey(`p${index}:{id}` as `p0:{id}`, { ttl: '1h', tags: () => ['all'] }),
  );
  return { keys, handlers: keys.map((key) => defineHandler(key, { load: ({ id }) => id })) };
}
