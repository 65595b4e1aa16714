import { type EChartsCoreOption, init } from 'echarts';

// Middle tones on no background, so that a plot reads on light pages and on dark ones.
export const INK = '#7a828c';
export const RULE = { lineStyle: { color: INK, opacity: 0.25 } };
export const COLOURS = ['#dd5f2b', '#a371f7', '#1a9e8f'];

/** As SVG. ECharts is one of bench/'s own dependencies, so import this only once they are installed. */
export function renderChart(width: number, height: number, option: EChartsCoreOption): string {
  const chart = init(null, null, { renderer: 'svg', ssr: true, width, height });
  chart.setOption({ animation: false, textStyle: { fontFamily: 'sans-serif' }, ...option });
  const svg = chart.renderToSVGString();
  chart.dispose();
  return svg;
}
