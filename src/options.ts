import ms, { type StringValue } from 'ms';
import { z } from 'zod';
import { ForewarmError } from './errors.js';

/** A number with a unit, such as `'250ms'`, `'10m'` or `'1.5h'`; or `0`. */
export type Duration = `${number}${'ms' | 's' | 'm' | 'h' | 'd' | 'w'}` | 0;

const DURATION = /^\d+(\.\d+)?(ms|s|m|h|d|w)$/;
const DURATION_HINT = `must be 0 or a number with a unit (ms, s, m, h, d or w), such as '250ms' or '10m'`;

function durationUpTo(limit: StringValue): z.ZodType<number> {
  return z
    .custom<Duration>((text) => text === 0 || (typeof text === 'string' && DURATION.test(text)), {
      error: (issue) => (issue.input === undefined ? `is required, and ${DURATION_HINT}` : DURATION_HINT),
    })
    .transform((text) => (text === 0 ? 0 : Math.round(ms(text))))
    .refine((value) => value <= ms(limit), `must be at most ${limit}`);
}

/** A span of time in Redis, in whole milliseconds. */
export const lifetime = durationUpTo('3650d');
/** A span that a timer waits for. Node.js fires a timer past 24.8 days at once. */
export const delay = durationUpTo('24d');

export function positive(duration: z.ZodType<number>): z.ZodType<number> {
  return duration.refine((value) => value > 0, 'must be at least 1ms');
}

export function callback<F>(): z.ZodType<F> {
  return z.custom<F>((value) => typeof value === 'function', 'must be a function');
}

interface Issue {
  readonly path: readonly PropertyKey[];
  readonly message: string;
}

export function describeIssues(issues: readonly Issue[]): string {
  return issues
    .slice(0, 5)
    .map(({ path, message }) => (path.length === 0 ? message : `${path.map(String).join('.')}: ${message}`))
    .join('; ');
}

export function parseOptions<T>(where: string, schema: z.ZodType<T>, options: unknown): T {
  const result = schema.safeParse(options);
  if (result.success) return result.data;
  throw new ForewarmError('INVALID_CONFIG', `${where}: ${describeIssues(result.error.issues)}`);
}

/** A parser for durations that are passed with each call, and are mostly the same as last time. */
export function durationParser(where: string, schema: z.ZodType<number>): (text: Duration) => number {
  let lastText: Duration = 0;
  let lastValue = 0;
  return (text) => {
    if (text !== lastText) {
      lastValue = parseOptions(where, schema, text);
      lastText = text;
    }
    return lastValue;
  };
}

export function formatDuration(milliseconds: number): string {
  return milliseconds % 1000 === 0 && milliseconds < 60_000 ? ms(milliseconds) : `${milliseconds}ms`;
}
