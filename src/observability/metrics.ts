import type { Metric } from 'prom-client';
import type { Counters, Histogram } from './counters.js';
import type { Reporter } from './reporter.js';

type Labels = Record<string, string | number>;

export interface Sample {
  readonly labels: Labels;
  readonly value: number;
  /** For a histogram: `_bucket`, `_sum` or `_count`. */
  readonly suffix?: string;
}

export interface MetricFamily<Source> {
  readonly name: string;
  readonly type: 'counter' | 'gauge' | 'histogram';
  readonly help: string;
  samples(source: Source): Sample[];
}

export function single(value: number): Sample[] {
  return [{ labels: {}, value }];
}

export function byLabel(
  label: string,
  counts: Partial<Record<string, number>>,
  labels: Labels = {},
): Sample[] {
  return Object.entries(counts).map(([name, value = 0]) => ({ labels: { ...labels, [label]: name }, value }));
}

export function inSeconds({ bounds, counts, sum }: Histogram): Sample[] {
  let total = 0;
  const buckets = Array.from(counts, (count, index): Sample => {
    total += count;
    const bound = bounds[index];
    return { suffix: '_bucket', labels: { le: bound === undefined ? '+Inf' : bound / 1000 }, value: total };
  });
  return [
    ...buckets,
    { suffix: '_sum', labels: {}, value: sum / 1000 },
    { suffix: '_count', labels: {}, value: total },
  ];
}

export type Labelled<Source> = readonly [Labels, Source];

/** A key definition's counters are labelled by pattern and version, never by key. */
export function byPattern({ tracked }: Reporter): Labelled<Counters>[] {
  return Array.from(tracked.values(), ({ definition: { pattern, version }, counters }) => [
    // Not `version`: Prometheus's usual pod scrape would replace that with the pod's label of the same name.
    { pattern, key_version: version },
    counters,
  ]);
}

/** In Prometheus's text format. */
export async function render<Source>(
  families: readonly MetricFamily<Source>[],
  sources: readonly Labelled<Source>[],
): Promise<string> {
  // Loaded on first use: it brings in node:http and node:cluster, which a reader has no need of.
  const { Registry } = await import('prom-client');
  const registry = new Registry();
  for (const { name, type, help, samples } of families) {
    const values = sources.flatMap(([common, source]) =>
      samples(source).map(({ labels, value, suffix = '' }) => ({
        metricName: name + suffix,
        labels: { ...common, ...labels },
        value,
      })),
    );
    registry.registerMetric({
      name,
      type,
      get: async () => ({ name, type, help, values }),
    } as unknown as Metric);
  }
  return registry.metrics();
}
