import { type ForewarmError, messageOf } from '../errors.js';
import type { Ending } from '../origins/load-request.js';
import type { JobResult } from '../queue/consumer.js';
import type { JobKey } from '../queue/job.js';

/** Redis keeps the last failed jobs, and one may hold a thousand keys. */
const MOST_ERRORS = 100;
const MOST_STACKS = 5;

/** What Bull Board shows of a job, given how each of its keys ended. */
export function resultOf(keys: readonly JobKey[], endings: readonly Ending[]): JobResult {
  const failures = endings.flatMap((ending, index) =>
    'error' in ending && ending.error ? [{ key: (keys[index] as JobKey).key, error: ending.error }] : [],
  );
  if (failures.length > 0) return failedWith(failures);
  const labels = endings.map(labelOf);
  if (labels.length === 1) return { kind: 'done', summary: labels[0] as string };
  const counts = new Map<string, number>();
  for (const label of labels) counts.set(label, (counts.get(label) ?? 0) + 1);
  return { kind: 'done', summary: Array.from(counts, ([label, count]) => `${count} ${label}`).join(', ') };
}

export function labelOf(ending: Ending): string {
  if (ending.kind === 'called') return ending.outcome;
  return ending.kind === 'skipped' ? `skipped: ${ending.cause}` : ending.kind;
}

/** Each key's error, followed by the handler's stack unless an earlier error has the same. */
function failedWith(failures: readonly { key: string; error: ForewarmError }[]): JobResult {
  const lines: string[] = [];
  const withStacks: string[] = [];
  const stacks = new Set<string>();
  for (const { key, error } of failures.slice(0, MOST_ERRORS)) {
    const line = error.message.includes(`${key} `) ? error.message : `${key}: ${error.message}`;
    lines.push(line);
    withStacks.push(line);
    const stack = framesOf(error.cause);
    if (stack === '' || stacks.has(stack) || stacks.size === MOST_STACKS) continue;
    stacks.add(stack);
    withStacks.push(stack);
  }
  const rest = failures.length > MOST_ERRORS ? [`… and ${failures.length - MOST_ERRORS} more keys`] : [];
  return {
    kind: 'failed',
    message: [...lines, ...rest].join('\n'),
    stack: [...withStacks, ...rest].join('\n'),
  };
}

/** Without the message that heads a stack, which may hold credentials. */
function framesOf(thrown: unknown): string {
  const { stack } = Object(thrown) as { stack?: unknown };
  const lines = typeof stack === 'string' ? stack.split('\n') : [];
  return lines
    .filter((line) => /^\s+at /.test(line))
    .map(messageOf)
    .join('\n');
}
