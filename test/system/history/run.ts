import { setTimeout as sleep } from 'node:timers/promises';
import { Checker } from './checker/checker.js';
import type { HistoryRecord, Violation } from './checker/records.js';
import { limits } from './fleet/catalog.js';
import { Fleet } from './fleet/fleet.js';
import { Journal, now } from './fleet/journal.js';
import type { Connection, Role } from './fleet/member.js';

const ROLES: readonly Role[] = ['worker', 'worker', 'reader', 'reader', 'holder', 'writer', 'writer'];
const COLLECT_MS = 100;
const OVERTIME_MS = 30_000;
const MAX_VIOLATIONS = 5;

export interface FaultContext {
  readonly fleet: Fleet;
  /** Aborts when the faults must end. */
  readonly signal: AbortSignal;
  /** Runs a fault that may cost leases, of one pattern or of all. Only that lets loads overlap. */
  losingLeases(fault: () => Promise<unknown>, pattern?: string): Promise<void>;
}

export interface RunOptions {
  readonly connection: Connection;
  /** Fixes each caller's and origin's random draws. How they interleave is up to the machine. */
  readonly seed: number;
  /** The run ends at the first of these two, or at a violation. */
  readonly operations?: number;
  readonly durationMs?: number;
  /** Kinds in `counts`. On a busy machine the run goes on past its duration, for a while, until it has each. */
  readonly awaited?: readonly string[];
  readonly paced?: boolean;
  /** The run also ends when this does. */
  readonly faults?: (context: FaultContext) => Promise<void>;
}

export interface RunResult {
  readonly seed: number;
  readonly operations: number;
  readonly elapsedMs: number;
  /** How often each kind of thing happened, which shows whether the run tested anything. */
  readonly counts: Readonly<Record<string, number>>;
  readonly violations: readonly Violation[];
  /** A process died unasked, or the faults threw. */
  readonly error?: Error;
}

/** Runs readers, writers and workers in processes of their own, and checks their history as it comes. */
export async function runHistory(options: RunOptions): Promise<RunResult> {
  const { connection, seed, paced = false } = options;
  const fleet = new Fleet({ connection, seed, paced });
  try {
    await fleet.add(...ROLES);
    return await observe(fleet, options);
  } finally {
    await fleet.close();
  }
}

export function passed({ violations, error }: RunResult): boolean {
  return violations.length === 0 && error === undefined;
}

async function observe(fleet: Fleet, options: RunOptions): Promise<RunResult> {
  const { seed, operations: wanted = Infinity, durationMs = Infinity, awaited = [] } = options;
  const violations: Violation[] = [];
  const checker = new Checker(
    limits,
    (found) => violations.length < MAX_VIOLATIONS && violations.push(found),
  );
  const counts: Record<string, number> = {};
  const journal = new Journal();
  let operations = 0;

  async function collect(): Promise<number> {
    const pages = [journal.turnPage(), ...(await fleet.turnPages())];
    for (const record of pages.flatMap((page) => page.records)) {
      checker.add(record);
      if ('method' in record) operations++;
      for (const kind of kindsOf(record)) counts[kind] = (counts[kind] ?? 0) + 1;
    }
    return Math.min(...pages.map((page) => page.horizon));
  }

  const ending = new AbortController();
  let error: Error | undefined;
  function fail(cause: Error): void {
    error ??= cause;
  }
  let inflicting = options.faults !== undefined;
  const faults = options
    .faults?.({
      fleet,
      signal: ending.signal,
      losingLeases: (fault, pattern) =>
        journal.record(async (began) => {
          await fault();
          return { type: 'lease-loss', pattern, began, ended: now() };
        }),
    })
    .catch(fail)
    .finally(() => {
      inflicting = false;
      ending.abort();
    });

  const startedAt = now();
  const allowedMs = () => durationMs + (awaited.every((kind) => kind in counts) ? 0 : OVERTIME_MS);
  const isOver = () => operations >= wanted || now() - startedAt >= allowedMs() || violations.length > 0;
  try {
    // A fault that is under way goes on to its end, and watches the history for the recovery.
    while (!ending.signal.aborted || inflicting) {
      await sleep(COLLECT_MS);
      checker.advance(await collect());
      if (isOver()) ending.abort();
    }
    await fleet.finish();
    await collect();
    checker.advance(Infinity);
  } catch (cause) {
    fail(cause as Error);
    ending.abort();
    await faults;
  }
  counts['excused overlap'] = checker.excusedOverlaps;
  return { seed, operations, elapsedMs: now() - startedAt, counts, violations, error };
}

function kindsOf(record: HistoryRecord): string[] {
  if (record.type === 'lease-loss') return ['lease loss'];
  if (record.type === 'load') {
    if (record.aborted) return ['aborted load'];
    return record.offer
      ? ['load', ...(record.offer.inputs?.length ? ['load with inputs'] : [])]
      : ['failed load'];
  }
  if (record.failure) return [record.failure.detail];
  if (record.type === 'write') return [record.method];
  return [
    record.method,
    ...(record.fromMemory ? ['local hit'] : []),
    ...record.answers.map(({ value }) => (value === null ? 'absent answer' : 'value answer')),
  ];
}
