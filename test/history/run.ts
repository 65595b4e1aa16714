import { setTimeout as sleep } from 'node:timers/promises';
import { type Child, startChild } from '../../scripts/load/children.js';
import { Checker } from './checker/checker.js';
import type { HistoryRecord, Violation } from './checker/records.js';
import { limits } from './fleet/catalog.js';
import { Journal, now, type Page } from './fleet/journal.js';
import type { Connection, Member, Role } from './fleet/member.js';

const ROLES: readonly Role[] = ['worker', 'worker', 'reader', 'reader', 'writer', 'writer'];
const COLLECT_MS = 100;
const MAX_VIOLATIONS = 5;

export interface FaultContext {
  readonly members: readonly { readonly name: string; readonly role: Role; readonly pid: number }[];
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
  readonly faults?: (context: FaultContext) => Promise<void>;
}

export interface RunResult {
  readonly seed: number;
  readonly operations: number;
  readonly elapsedMs: number;
  /** How often each kind of thing happened, which shows whether the run tested anything. */
  readonly counts: Readonly<Record<string, number>>;
  readonly violations: readonly Violation[];
}

/** Runs readers, writers and workers in processes of their own, and checks their history as it comes. */
export async function runHistory(options: RunOptions): Promise<RunResult> {
  const children: Child<Member>[] = [];
  try {
    const origin = { load: () => Promise.reject(new Error('Each worker has an origin of its own')) };
    const module = new URL('fleet/member.ts', import.meta.url);
    await Promise.all(ROLES.map(async () => children.push(await startChild<Member>(module, origin))));
    return await observe(children, options);
  } finally {
    await Promise.all(children.map((child) => child.stop()));
  }
}

async function observe(children: readonly Child<Member>[], options: RunOptions): Promise<RunResult> {
  const { connection, seed, operations: wanted = Infinity, durationMs = Infinity } = options;
  const members = [];
  for (const [index, { api }] of children.entries()) {
    const role = ROLES[index] as Role;
    const name = `${role}${index}`;
    members.push({ name, role, api, pid: await api.start({ name, role, seed, connection }) });
  }

  const violations: Violation[] = [];
  const checker = new Checker(
    limits,
    (found) => violations.length < MAX_VIOLATIONS && violations.push(found),
  );
  const counts: Record<string, number> = {};
  const journal = new Journal();
  let operations = 0;

  async function collect(): Promise<number> {
    const pages: Page[] = [
      journal.turnPage(),
      ...(await Promise.all(children.map(({ api }) => api.turnPage()))),
    ];
    for (const record of pages.flatMap((page) => page.records)) {
      checker.add(record);
      if ('method' in record) operations++;
      for (const kind of kindsOf(record)) counts[kind] = (counts[kind] ?? 0) + 1;
    }
    return Math.min(...pages.map((page) => page.horizon));
  }

  const ending = new AbortController();
  const faults = options.faults?.({
    members,
    signal: ending.signal,
    losingLeases: (fault, pattern) =>
      journal.record(async (began) => {
        await fault();
        return { type: 'lease-loss', pattern, began, ended: now() };
      }),
  });
  // Its error is thrown below.
  faults?.catch(() => ending.abort());

  const startedAt = now();
  try {
    while (
      operations < wanted &&
      now() - startedAt < durationMs &&
      !violations.length &&
      !ending.signal.aborted
    ) {
      await sleep(COLLECT_MS);
      checker.advance(await collect());
    }
  } finally {
    ending.abort();
  }
  await faults;
  // Workers go last, since the last reads wait for them.
  for (const { api } of members.toReversed()) await api.finish();
  await collect();
  checker.advance(Infinity);
  counts['excused overlap'] = checker.excusedOverlaps;
  return { seed, operations, elapsedMs: now() - startedAt, counts, violations };
}

function kindsOf(record: HistoryRecord): string[] {
  if (record.type === 'lease-loss') return ['lease loss'];
  if (record.type === 'load')
    return [record.aborted ? 'aborted load' : record.offer ? 'load' : 'failed load'];
  if (record.failure) return [record.failure.detail];
  if (record.type === 'write') return [record.method];
  return [
    record.method,
    ...record.answers.map(({ value }) => (value === null ? 'absent answer' : 'value answer')),
  ];
}
