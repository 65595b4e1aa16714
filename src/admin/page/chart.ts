import uPlot from 'uplot';
import { byId, element, panel } from './dom.js';

export interface ChartOptions {
  readonly title: string;
  /** The name of a CSS variable. */
  readonly color: string;
  /** Bars, to the left (-1) or the right (1) of their time. Default: a line. */
  readonly bars?: -1 | 1;
  readonly range: uPlot.Range.Function;
  /** Labels a distance from now, in seconds. */
  readonly x: (seconds: number) => string;
  readonly y: (value: number) => string;
}

export type Draw = (xs: number[], ys: (number | null)[], summary: string) => void;

const HEIGHT = 150;
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 900, 1800, 3600, 21_600, 86_400, 604_800, 2_592_000];

function cssColor(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** A line cannot show a point that has a gap on both sides. */
function lonePoints({ data: [, ys = []] }: uPlot): number[] | null {
  const has = (index: number): boolean => typeof ys[index] === 'number';
  const lone = [...ys.keys()].filter((index) => has(index) && !has(index - 1) && !has(index + 1));
  return lone.length > 0 ? lone : null;
}

/** Adds a chart to the page. Its corner shows the point under the cursor, or else the summary. */
export function addChart({ title, color, bars, range, x, y }: ChartOptions): Draw {
  const corner = element('p', 'detail');
  const body = element('div', '');
  byId('charts').append(panel(title, corner, body));

  let summary = '';
  function caption({ cursor: { idx }, data: [xs, ys] }: uPlot): void {
    const value = ys?.[idx ?? -1];
    corner.textContent =
      typeof value === 'number' ? `${y(value)}, ${x(xs[idx as number] as number)}` : summary;
  }

  const stroke = cssColor(color);
  const axis = {
    stroke: cssColor('muted'),
    grid: { stroke: cssColor('line'), width: 1 },
    ticks: { show: false },
  };
  const look = bars
    ? { fill: stroke, width: 0, paths: uPlot.paths.bars?.({ align: bars, size: [0.8] }) }
    : {};
  const plot = new uPlot(
    {
      width: 0,
      height: HEIGHT,
      padding: [10, 14, 0, 0],
      legend: { show: false },
      cursor: { y: false, drag: { x: false } },
      scales: { x: { time: false }, y: { range } },
      axes: [
        { ...axis, size: 24, incrs: TICK_SECONDS, values: (_, ticks) => ticks.map(x) },
        { ...axis, size: 48, values: (_, ticks) => ticks.map(y) },
      ],
      series: [
        {},
        {
          stroke,
          width: 1.5,
          fill: `${stroke}22`,
          points: { show: false, filter: bars ? null : lonePoints, fill: stroke },
          ...look,
        },
      ],
      hooks: { setCursor: [caption] },
    },
    [[], []],
    body,
  );
  new ResizeObserver(() => plot.setSize({ width: body.clientWidth, height: HEIGHT })).observe(body);

  return (xs, ys, latest) => {
    summary = latest;
    plot.setData([xs, ys]);
    caption(plot);
  };
}
