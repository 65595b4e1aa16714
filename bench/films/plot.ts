import { max } from 'simple-statistics';
import { COLOURS, INK, RULE, renderChart } from '../harness/report/chart.js';
import type { Results, Second } from './results.js';

const WIDTH = 900;
const HEIGHT = 500;
const LEFT = 56;
const GAP = 20;
const PANEL_HEIGHT = 150;

interface Row {
  title: string;
  top: number;
  lines: { field: keyof Second; opacity: number }[];
}

const ROWS: Row[] = [
  { title: 'Database CPU, % of one core', top: 66, lines: [{ field: 'databaseCpuPercent', opacity: 1 }] },
  {
    title: 'Latency in each second, ms: slowest response (strong) and median (faint)',
    top: 290,
    lines: [
      { field: 'maxMs', opacity: 1 },
      { field: 'p50Ms', opacity: 0.55 },
    ],
  },
];

function heading(text: string, left: number, top: number, color: string, fontSize: number) {
  return { text, left, top, padding: 0, textStyle: { color, fontSize } };
}

/** From zero, in at most six round steps. */
function scaleFor(values: number[]): { min: number; max: number; interval: number } {
  const highest = max([1, ...values]);
  const unit = 10 ** Math.floor(Math.log10(highest / 6));
  const interval = unit * ([1, 2, 5].find((step) => 6 * step * unit >= highest) ?? 10);
  return { min: 0, max: Math.ceil(highest / interval) * interval, interval };
}

/** An SVG with a column for each contender. The panels of a row share their scale. */
export function plot({ setup, contenders }: Results): string {
  const columnWidth = (WIDTH - LEFT) / contenders.length;
  const columnLeft = (column: number): number => LEFT + column * columnWidth;
  const seconds = contenders.flatMap(({ series }) => series);
  const panels = ROWS.flatMap((row) => {
    const scale = scaleFor(row.lines.flatMap(({ field }) => seconds.map((second) => second[field])));
    return contenders.map(({ series }, column) => ({ row, column, series, scale }));
  });

  return renderChart(WIDTH, HEIGHT, {
    title: [
      ...contenders.map(({ name }, column) =>
        heading(name, columnLeft(column), 8, COLOURS[column] ?? INK, 17),
      ),
      ...ROWS.map(({ title, top }) => heading(title, LEFT, top - 26, INK, 13)),
    ],
    grid: panels.map(({ row, column }) => ({
      left: columnLeft(column),
      top: row.top,
      width: columnWidth - GAP,
      height: PANEL_HEIGHT,
      outerBoundsMode: 'none',
    })),
    xAxis: panels.map(({ row }, gridIndex) => ({
      gridIndex,
      min: 0,
      max: max(seconds.map(({ at }) => at)),
      interval: setup.ttl,
      name: row === ROWS.at(-1) ? 'Seconds since the cache was filled' : '',
      nameLocation: 'middle',
      nameGap: 30,
      nameTextStyle: { color: INK },
      axisLabel: { color: INK, showMaxLabel: false },
      axisLine: RULE,
      axisTick: RULE,
      splitLine: { show: false },
    })),
    yAxis: panels.map(({ column, scale }, gridIndex) => ({
      gridIndex,
      ...scale,
      axisLabel: { color: INK, show: column === 0 },
      axisLine: { show: false },
      axisTick: { show: false },
      splitLine: RULE,
    })),
    series: panels.flatMap(({ row, column, series }, index) =>
      row.lines.map(({ field, opacity }) => ({
        type: 'line',
        xAxisIndex: index,
        yAxisIndex: index,
        showSymbol: false,
        lineStyle: { color: COLOURS[column] ?? INK, width: 1.5, opacity },
        data: series.map((second) => [second.at, second[field]]),
      })),
    ),
  });
}
