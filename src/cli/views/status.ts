import type { Expiries } from '../../admin/fleet/expiries.js';
import type { Status } from '../../admin/fleet/status.js';
import { count, duration, NONE, percent, relative, table, versioned } from './format.js';

const BARS = '▁▂▃▄▅▆▇█';

export function statusLines(
  { workers, queues, schedules, patterns, holders }: Status,
  expiries: Expiries,
): string[] {
  return [
    ...section('Workers', workers, workerLines),
    ...section('Queues', queues, queueLines),
    ...section('Schedules', schedules, scheduleLines),
    ...section('Patterns, over the last ten minutes', patterns, patternLines),
    ...(holders.length > 0 ? section('Holders of local copies', holders, holderLines) : []),
    ...section('Upcoming expiries', expiries.entries > 0 ? expiries.counts : [], () => expiryLines(expiries)),
  ].slice(1);
}

function section<Row>(title: string, rows: Row[], lines: (rows: Row[]) => string[]): string[] {
  return rows.length === 0 ? ['', `${title}: none`] : ['', title, ...lines(rows).map((line) => `  ${line}`)];
}

function workerLines(workers: Status['workers']): string[] {
  return table(workers, [
    { head: 'HOST', cell: ({ host }) => host },
    { head: 'PID', align: 'right', cell: ({ pid }) => `${pid}` },
    { head: 'UP', align: 'right', cell: ({ startedAt }) => duration(Math.max(0, Date.now() - startedAt)) },
    { head: 'HANDLERS', align: 'right', cell: ({ handlers }) => count(handlers.length) },
  ]);
}

function queueLines(queues: Status['queues']): string[] {
  return table(queues, [
    { head: 'ORIGIN', cell: ({ origin }) => origin },
    { head: 'WAITING', align: 'right', cell: ({ waiting }) => count(waiting) },
    { head: 'MISSES', align: 'right', cell: ({ misses }) => count(misses) },
    { head: 'ACTIVE', align: 'right', cell: ({ active }) => count(active) },
    {
      head: 'LIMIT',
      align: 'right',
      cell: ({ concurrency, adaptiveLimit }) =>
        adaptiveLimit === undefined ? `${concurrency ?? NONE}` : `cut to ${adaptiveLimit}`,
    },
    {
      head: 'OLDEST',
      align: 'right',
      cell: ({ waiting, oldestMs }) => (waiting ? duration(oldestMs) : NONE),
    },
    {
      head: 'STATE',
      cell: ({ paused, heldMs }) => (paused ? 'paused' : heldMs ? `held for ${duration(heldMs)}` : 'open'),
    },
    { head: 'OPEN BREAKERS', cell: ({ breakers }) => breakers.join(', ') || NONE },
  ]);
}

function scheduleLines(schedules: Status['schedules']): string[] {
  return table(schedules, [
    { head: 'PATTERN', cell: (schedule) => versioned(schedule.pattern, schedule) },
    { head: 'CRON', cell: ({ cron }) => cron },
    { head: 'ZONE', cell: ({ tz }) => tz },
    {
      head: 'NEXT RUN',
      cell: ({ next }) =>
        `${new Date(next).toISOString().replace('.000', '')} (${relative(next - Date.now())})`,
    },
  ]);
}

function patternLines(patterns: Status['patterns']): string[] {
  const mean = (sum: number, over: number): string => (over === 0 ? NONE : duration(sum / over));
  return table(patterns, [
    { head: 'PATTERN', cell: (report) => versioned(report.pattern, report) },
    { head: 'WORKERS', align: 'right', cell: ({ workers }) => count(workers) },
    { head: 'READS', align: 'right', cell: ({ totals }) => count(totals.reads) },
    {
      head: 'HITS',
      align: 'right',
      cell: ({ totals }) => percent(totals.reads - totals.misses, totals.reads),
    },
    { head: 'LOCAL', align: 'right', cell: ({ totals }) => percent(totals.localHits, totals.reads) },
    { head: 'ERRORS', align: 'right', cell: ({ totals }) => count(totals.errors) },
    { head: 'SHED', align: 'right', cell: ({ totals }) => count(totals.shed) },
    { head: 'LOADS', align: 'right', cell: ({ totals }) => count(totals.loads) },
    { head: 'CALLS', align: 'right', cell: ({ totals }) => count(totals.calls) },
    { head: 'LOAD', align: 'right', cell: ({ totals }) => mean(totals.callMs, totals.calls) },
    { head: 'QUEUE', align: 'right', cell: ({ totals }) => mean(totals.queueMs, totals.loads) },
    { head: 'FAILED', align: 'right', cell: ({ totals }) => count(totals.failed) },
    {
      head: 'WASTED',
      align: 'right',
      cell: ({ totals }) => count(totals.discarded + totals.lost + totals.takeovers),
    },
  ]);
}

function holderLines(holders: Status['holders']): string[] {
  return table(holders, [
    { head: 'HOST', cell: ({ host }) => host },
    { head: 'PID', align: 'right', cell: ({ pid }) => `${pid}` },
    { head: 'STATE', cell: ({ active }) => (active ? 'active' : 'idle') },
    { head: 'DELAYED', align: 'right', cell: ({ writesDelayed }) => count(writesDelayed) },
    { head: 'PATTERNS', cell: ({ patterns }) => patterns.join(', ') || NONE },
  ]);
}

function expiryLines({ exact, entries, stepMs, counts, peak }: Expiries): string[] {
  const bars = counts.map((each) =>
    each === 0 ? '·' : BARS[Math.ceil((each / peak.count) * BARS.length) - 1],
  );
  return [
    `now ${bars.join('')} +${duration(stepMs * counts.length)}`,
    `Fresh entries: ${exact ? '' : 'about '}${count(entries)}. The busiest ${duration(stepMs)} begins ${peak.inMs ? relative(peak.inMs) : 'now'}, with ${count(peak.count)} of them (${percent(peak.count, entries)}).`,
  ];
}
