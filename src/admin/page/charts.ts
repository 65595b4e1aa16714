import type { Overview } from '../http/overview.js';
import type { Second } from '../status.js';
import { addChart } from './chart.js';
import { counted, figure, percent, span, sum } from './format.js';

const compact = new Intl.NumberFormat('en', { notation: 'compact' });
const when = (seconds: number): string =>
  seconds === 0 ? 'now' : `${seconds < 0 ? '−' : '+'}${span(Math.abs(seconds) * 1000)}`;

const counts = {
  x: when,
  y: compact.format,
  range: (_plot: unknown, _min: number, max: number): [number, number] => [0, Math.max(4, max * 1.1)],
};

const hits = addChart({
  title: 'Hit ratio',
  color: 'good',
  x: when,
  y: (share) => percent(share + 1e-9),
  range: (_plot, min) => [Math.min(0.9, min ?? 0), 1],
});
const calls = addChart({ ...counts, title: 'Origin calls a second', color: 'blue', bars: -1 });
const backlog = addChart({ ...counts, title: 'Backlog', color: 'warn' });
const expiring = addChart({ ...counts, title: 'Upcoming expiries', color: 'violet', bars: 1 });

function hitRatio(seconds: readonly Second[]): number | null {
  const reads = sum(seconds, (second) => second.reads);
  // A read that waits is a miss at once, and a read only when it ends.
  return reads === 0 ? null : Math.max(0, 1 - sum(seconds, (second) => second.misses) / reads);
}

export function showCharts({ seconds: all, queues, expiries }: Overview): void {
  // A fleet that has just started fills the width, down to one minute.
  const began = all.findIndex((second) => second.reads + second.calls + second.backlog > 0);
  const seconds = all.slice(Math.max(0, Math.min(began, all.length - 61)));
  const xs = seconds.map((_, index) => index + 1 - seconds.length);
  const minute = seconds.slice(-60);
  const ratio = hitRatio(minute);

  hits(
    xs,
    seconds.map((second) => hitRatio([second])),
    ratio === null ? 'no reads' : `${percent(ratio)} in 1 min`,
  );
  calls(
    xs,
    seconds.map((second) => second.calls),
    `${figure(sum(minute, (second) => second.calls))} in 1 min`,
  );
  backlog(
    xs,
    seconds.map((second) => second.backlog),
    `${figure(sum(queues, (queue) => queue.waiting))} queued`,
  );
  expiring(
    expiries.counts.map((_, step) => (step * expiries.stepMs) / 1000),
    expiries.counts,
    `${expiries.exact ? '' : 'about '}${counted(expiries.entries, 'key')}`,
  );
}
