import { z } from 'zod';
import { type Duration, delay, parseOptions, positive } from '../options.js';
import type { Pattern } from './pattern.js';

export interface OriginOptions {
  /** Origin calls at once, across all workers. A batch is one call. */
  concurrency?: number;
  /** No span of `per` holds more than `max` calls, across all workers. */
  rateLimit?: { max: number; per: Duration };
  /** Past this many queued keys, misses get `OVERLOADED` at once. Default 100,000. */
  maxBacklog?: number;
}

/** What stands behind some keys: a database or an API. Each origin has its own queue. */
export interface Origin {
  readonly name: string;
  readonly concurrency?: number | undefined;
  readonly rateLimit?: { readonly max: number; readonly per: number } | undefined;
  readonly maxBacklog: number;
}

const count = z.number().int().min(1);
const originName = z.string().regex(/^[\w-]{1,64}$/, 'the name must be 1 to 64 letters, digits, _ or -');
const originOptions = z.strictObject({
  concurrency: count.optional(),
  rateLimit: z.strictObject({ max: count.max(1_000_000), per: positive(delay) }).optional(),
  maxBacklog: count.default(100_000),
});

export function defineOrigin(name: string, options: OriginOptions = {}): Origin {
  const where = `defineOrigin(${JSON.stringify(name)})`;
  return Object.freeze({
    name: parseOptions(where, originName, name),
    ...parseOptions(where, originOptions, options),
  });
}

export const originOption = z.custom<Origin>(
  (origin) => Object.isFrozen(origin) && typeof (origin as Origin | null)?.maxBacklog === 'number',
  'must be what defineOrigin returned',
);

/** The dot keeps its name apart from any that `defineOrigin` accepts. */
export function ownOrigin({ text, fingerprint }: Pattern): Origin {
  const words = text.replace(/[{}]/g, '').replace(/[^A-Za-z0-9]+/g, '-');
  return { name: `${words.slice(0, 48)}.${fingerprint}`, ...originOptions.parse({}) };
}
