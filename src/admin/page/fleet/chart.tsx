import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import { Panel } from '../parts.js';

export interface ChartStyle {
  /** One for each series. `color` names a CSS variable. Only the first is filled. */
  readonly series: readonly { readonly color: string; readonly label: string }[];
  /** Bars, to the left (-1) or the right (1) of their time. Default: lines. */
  readonly bars?: -1 | 1;
  readonly range: uPlot.Range.Function;
  /** Labels a distance from now, in seconds. */
  readonly x: (seconds: number) => string;
  readonly y: (value: number) => string;
}

interface ChartProps {
  readonly title: string;
  readonly style: ChartStyle;
  readonly data: [xs: number[], ...series: (number | null)[][]];
  readonly summary: string;
}

const HEIGHT = 130;
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 900, 1800, 3600, 21_600, 86_400, 604_800, 2_592_000];

/** Its corner shows the point under the cursor, or else the summary. */
export function Chart({ title, style, data, summary }: ChartProps): VNode {
  const container = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | null>(null);
  const [cursor, setCursor] = useState(-1);
  useLayoutEffect(() => {
    plot.current = createPlot(container.current as HTMLElement, style, setCursor);
  }, [style]);
  useLayoutEffect(() => plot.current?.setData(data), [data]);

  const [xs, ...series] = data;
  const values = style.series.flatMap(({ label }, index) => {
    const value = series[index]?.[cursor];
    return typeof value === 'number' ? [`${style.y(value)} ${label}`] : [];
  });
  return (
    <Panel
      title={title}
      aside={values.length > 0 ? [...values, style.x(xs[cursor] ?? 0)].join(', ') : summary}
    >
      <div ref={container} />
    </Panel>
  );
}

function createPlot(
  container: HTMLElement,
  { series, bars, range, x, y }: ChartStyle,
  onCursor: (index: number) => void,
): uPlot {
  const axis = {
    stroke: cssColor('muted'),
    grid: { stroke: cssColor('line'), width: 1 },
    ticks: { show: false },
  };
  const lines = series.map(({ color }, index): uPlot.Series => {
    const stroke = cssColor(color);
    if (bars)
      return {
        fill: stroke,
        width: 0,
        points: { show: false },
        paths: uPlot.paths.bars?.({ align: bars, size: [0.8] }),
      };
    const points = { show: false, filter: lonePoints, fill: stroke };
    return { stroke, width: 1.5, fill: index === 0 ? `${stroke}22` : undefined, points };
  });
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
      series: [{}, ...lines],
      hooks: { setCursor: [({ cursor }) => onCursor(cursor.idx ?? -1)] },
    },
    [[], ...series.map(() => [])],
    container,
  );
  new ResizeObserver(() => plot.setSize({ width: container.clientWidth, height: HEIGHT })).observe(container);
  return plot;
}

function cssColor(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** A line cannot show a point that has a gap on both sides. */
function lonePoints({ data }: uPlot, series: number): number[] | null {
  const ys = data[series] ?? [];
  const has = (index: number): boolean => typeof ys[index] === 'number';
  const lone = [...ys.keys()].filter((index) => has(index) && !has(index - 1) && !has(index + 1));
  return lone.length > 0 ? lone : null;
}
