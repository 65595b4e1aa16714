import { COLOURS, INK, RULE, renderChart } from '../harness/report/chart.js';

export interface Point {
  /** This and `answered` are reads a second, in percent of the origin's capacity. */
  load: number;
  answered: number;
  /** This and `failureMs` are medians, if there were any such reads. */
  answerMs: number | undefined;
  failureMs: number | undefined;
}

export interface Curve {
  /** The contender, and after a comma what is special about its origin. */
  name: string;
  points: Point[];
}

const WIDTH = 900;
const HEIGHT = 400;
const PANELS = [
  { field: 'answered', title: 'Reads answered in time, % of capacity', left: 56 },
  { field: 'answerMs', title: 'Median time to an answer, ms', left: 510 },
] as const;
const AXIS = { axisLabel: { color: INK }, axisLine: RULE, axisTick: RULE, splitLine: RULE, min: 0 };
/** Curves often coincide, so each contender has its own symbol. */
const SYMBOLS = ['circle', 'emptyRect', 'emptyTriangle'];

export function plot(curves: Curve[]): string {
  const contenderOf = ({ name }: Curve): string => name.replace(/,.*/, '');
  const contenders = [...new Set(curves.map(contenderOf))];
  return renderChart(WIDTH, HEIGHT, {
    legend: { bottom: 0, itemGap: 24, textStyle: { color: INK } },
    title: PANELS.map(({ title, left }) => ({
      text: title,
      left,
      top: 8,
      padding: 0,
      textStyle: { color: INK, fontSize: 14 },
    })),
    grid: PANELS.map(({ left }) => ({ left, top: 40, width: 370, height: 270, outerBoundsMode: 'none' })),
    xAxis: PANELS.map((_, gridIndex) => ({
      ...AXIS,
      gridIndex,
      name: "Offered load, % of the origin's capacity",
      nameLocation: 'middle',
      nameGap: 28,
      nameTextStyle: { color: INK },
    })),
    yAxis: PANELS.map((_, gridIndex) => ({ ...AXIS, gridIndex })),
    series: PANELS.flatMap(({ field }, panel) =>
      curves.map((curve) => {
        const contender = contenders.indexOf(contenderOf(curve));
        return {
          type: 'line',
          name: curve.name,
          xAxisIndex: panel,
          yAxisIndex: panel,
          color: COLOURS[contender] ?? INK,
          symbol: SYMBOLS[contender],
          symbolSize: 8,
          lineStyle: { type: curve.name === contenderOf(curve) ? 'solid' : 'dashed' },
          data: curve.points.map((point) => [point.load, point[field]]),
        };
      }),
    ),
  });
}
