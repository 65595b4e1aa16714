import type { VNode } from 'preact';
import type { Second } from '../../fleet/status.js';
import type { Overview } from '../../http/overview.js';
import { counted, figure, hitRatio, percent, span, sum } from '../format.js';
import { Chart, type ChartStyle } from './chart.js';

const compact = new Intl.NumberFormat('en', { notation: 'compact' });
const when = (seconds: number): string =>
  seconds === 0 ? 'now' : `${seconds < 0 ? '−' : '+'}${span(Math.abs(seconds) * 1000)}`;

const counts = {
  x: when,
  y: compact.format,
  range: (_plot: unknown, _min: number, max: number): [number, number] => [0, Math.max(4, max * 1.1)],
};

const HITS: ChartStyle = {
  series: [
    { color: 'good', label: 'hits' },
    { color: 'bad', label: 'errors' },
  ],
  x: when,
  y: (share) => percent(share + 1e-9),
  range: (_plot, min) => [Math.min(0.9, min ?? 0), 1],
};
const CALLS: ChartStyle = { ...counts, series: [{ color: 'blue', label: 'calls' }], bars: -1 };
const BACKLOG: ChartStyle = { ...counts, series: [{ color: 'warn', label: 'queued' }] };
const EXPIRIES: ChartStyle = { ...counts, series: [{ color: 'violet', label: 'keys' }], bars: 1 };

export function Charts({ overview: { seconds: all, queues, expiries } }: { overview: Overview }): VNode {
  // A fleet that has just started fills the width, down to one minute.
  const began = all.findIndex((second) => second.reads + second.calls + second.backlog > 0);
  const seconds = all.slice(Math.max(0, Math.min(began, all.length - 61)));
  const xs = seconds.map((_, index) => index + 1 - seconds.length);
  const inMinute = (name: keyof Second): number => sum(seconds.slice(-60), (second) => second[name]);
  const ratio = hitRatio({ reads: inMinute('reads'), misses: inMinute('misses') });
  const errors = inMinute('errors') > 0 ? `, ${counted(inMinute('errors'), 'error')}` : '';

  return (
    <div class="charts">
      <Chart
        title="Hit ratio"
        style={HITS}
        data={[
          xs,
          seconds.map(hitRatio),
          seconds.map(({ errors, reads }) => (errors > 0 ? errors / reads : null)),
        ]}
        summary={ratio === null ? 'no reads' : `${percent(ratio)}${errors} in 1 min`}
      />
      <Chart
        title="Origin calls a second"
        style={CALLS}
        data={[xs, seconds.map((second) => second.calls)]}
        summary={`${figure(inMinute('calls'))} in 1 min`}
      />
      <Chart
        title="Backlog"
        style={BACKLOG}
        data={[xs, seconds.map((second) => second.backlog)]}
        summary={`${figure(sum(queues, (queue) => queue.waiting))} queued`}
      />
      <Chart
        title="Upcoming expiries"
        style={EXPIRIES}
        data={[expiries.counts.map((_, step) => (step * expiries.stepMs) / 1000), expiries.counts]}
        summary={`${expiries.exact ? '' : 'about '}${counted(expiries.entries, 'key')}`}
      />
    </div>
  );
}
