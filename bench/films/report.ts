import { max, sum } from 'simple-statistics';
import { formatFigure, renderTable } from '../harness/report/table.js';
import type { Figures } from '../harness/rounds.js';
import { timeline } from './measure.js';
import type { Result, Results, Setup } from './results.js';

function figuresOf(result: Result, { ttl }: Setup): Figures {
  const { series, latency, queries, cpuUs } = result;
  const { requests } = latency;
  const databaseCpu = series.map((second) => second.databaseCpuPercent);
  const reloads = queries.filter(({ at }, index) => at - (queries[index - 1]?.at ?? -ttl) > ttl / 3);
  const percentOfCore = (us: number): number => (100 * us) / (series.length * 1e6);
  return {
    'Requests a second': requests / series.length,
    'Failed or wrong responses': sum(Object.values(result.faults)),
    'Expiries, or refreshes in their place': reloads.length,
    'Reads that waited': result.waited,
    Queries: queries.length,
    'Most queries at once, queued for the pool included': max([0, ...queries.map(({ running }) => running)]),
    'Database CPU, busiest second, % of a core': max(databaseCpu),
    'Database CPU, whole run, ms': sum(databaseCpu) * 10,
    'Latency, median, ms': latency.p50Ms,
    'Latency, p99, ms': latency.p99Ms,
    'Latency, p99.9, ms': latency.p999Ms,
    'Latency, slowest, ms': latency.maxMs,
    'Application CPU per request, worker included, µs': (cpuUs.server + cpuUs.worker) / requests,
    'Of that, the worker, µs': cpuUs.worker / requests,
    'Redis CPU per request, µs': cpuUs.redis / requests,
    'Requests per socket read by Redis': requests / result.redisReads,
    'Application CPU, % of a core': percentOfCore(cpuUs.server + cpuUs.worker),
    'Redis CPU, % of a core': percentOfCore(cpuUs.redis),
    'Load generator CPU, % of a core': percentOfCore(cpuUs.generator),
  };
}

export function describeSetup({ setup, responseBytes, queryMs, postgres }: Results): string {
  const { warmUpS, measuredS } = timeline(setup);
  return (
    `${setup.users} users at ${setup.rate} requests/s each, one key, a response of ${responseBytes} B, ` +
    `a TTL of ${setup.ttl} s, a ${formatFigure(queryMs)} ms query on PostgreSQL ${postgres}. ` +
    `Measured for ${measuredS} s, after ${warmUpS} s of warm-up.`
  );
}

export function renderFigures({ setup, contenders }: Results): string {
  const columns = contenders.map((result) => figuresOf(result, setup));
  const rows = Object.keys(columns[0] ?? {}).map((label) => [
    label,
    ...columns.map((figures) => formatFigure(figures[label] as number)),
  ]);
  const names = contenders.map(({ name }) => name);
  return renderTable(names, rows);
}
