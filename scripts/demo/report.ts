import asciichart from 'asciichart';
import { max } from 'simple-statistics';
import type { Run } from '../../bench/harness/fleet.js';
import { type Summary, summarise } from '../../bench/harness/report/summary.js';
import { formatFigure, renderTable } from '../../bench/harness/report/table.js';

export interface Result {
  name: string;
  run: Run;
}

const CHART_COLUMNS = 60;

export function renderReport(results: Result[], warmUpMs: number): string {
  return [...renderCharts(results), renderFigures(results, warmUpMs)].join('\n\n');
}

/** One chart for each result, all on the same axes. */
function renderCharts(results: Result[]): string[] {
  const spanMs = max(results.map(({ run }) => run.durationMs)) + 1;
  const charts = results.map(({ name, run }) => ({ name, rates: callRates(run, spanMs / CHART_COLUMNS) }));
  const top = max(charts.flatMap(({ rates }) => rates));
  const format = (rate: number): string => formatFigure(Math.round(rate)).padStart(7);
  const timeAxis = `${' '.repeat(9)}0 s${`${(spanMs / 1000).toFixed(1)} s`.padStart(CHART_COLUMNS - 3)}`;
  return charts.map(({ name, rates }) => {
    const plot = asciichart.plot(rates, { min: 0, max: top, height: 8, format });
    return `${name}: origin calls per second\n${plot}\n${timeAxis}`;
  });
}

function callRates({ startedAt, calls }: Run, columnMs: number): number[] {
  const rates = new Array<number>(CHART_COLUMNS).fill(0);
  for (const call of calls) {
    const column = Math.floor((call.startedAt - startedAt) / columnMs);
    rates[column] = (rates[column] ?? 0) + 1000 / columnMs;
  }
  return rates;
}

function renderFigures(results: Result[], warmUpMs: number): string {
  const summaries = results.map(({ run }) => summarise(run, warmUpMs));
  const whenWarm = warmUpMs > 0 ? ` after the first ${warmUpMs / 1000} s` : '';
  const rows: [string, keyof Summary][] = [
    ['Reads, each checked and right', 'reads'],
    ['Origin calls', 'loads'],
    ['Peak concurrent loads', 'peakLoads'],
    ['Peak concurrent loads of one key', 'peakLoadsOfOneKey'],
    [`Reads that waited${whenWarm}`, 'waited'],
    [`Median read${whenWarm}, ms`, 'p50Ms'],
    [`p99.9 read${whenWarm}, ms`, 'p999Ms'],
  ];
  return renderTable(
    results.map(({ name }) => name),
    rows.map(([label, field]) => [label, ...summaries.map((summary) => formatFigure(summary[field]))]),
  );
}
