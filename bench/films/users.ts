// The load generator's process. It runs until it is killed.
import autocannon from 'autocannon';
import { quantileSorted } from 'simple-statistics';
import { ownCpuUs } from '../harness/meters/cpu.js';
import { range } from '../harness/plans.js';
import { serve } from '../harness/serve.js';
import type { Latency, Setup } from './results.js';

const A_WEEK_S = 7 * 24 * 3600;

// Latencies are kept here, unrounded. Autocannon's own histograms would take megabytes for each user.
const unused = { recordValue() {}, recordValueWithExpectedInterval() {} };
const NO_HISTOGRAMS = { histograms: { latencies: unused, requests: unused, throughput: unused } };

const answeredAt: number[] = [];
const latenciesMs: number[] = [];
const faults: Record<string, number> = {};

function fault(what: string): void {
  faults[what] = (faults[what] ?? 0) + 1;
}

function startUser(url: string, connectionRate: number, expectBody: string): void {
  const options = { url, connections: 1, connectionRate, expectBody, duration: A_WEEK_S, ...NO_HISTOGRAMS };
  const user: NodeJS.EventEmitter = autocannon(options, (error) => error && fault(String(error)));
  user.on('response', (_client: unknown, _status: number, _bytes: number, latencyMs: number) => {
    answeredAt.push(Date.now());
    latenciesMs.push(latencyMs);
  });
  user.on('reqMismatch', (body: string) => fault(`Wrong body: ${body.slice(0, 120)}`));
  user.on('reqError', (error: Error) => fault(error.message));
}

function summarise(samples: number[]): Latency {
  const sorted = samples.toSorted((a, b) => a - b);
  const at = (share: number): number => (sorted.length === 0 ? 0 : quantileSorted(sorted, share));
  return { requests: sorted.length, p50Ms: at(0.5), p99Ms: at(0.99), p999Ms: at(0.999), maxMs: at(1) };
}

const users = {
  /**
   * One autocannon sends for all of its connections at the same instant of each second, which would hand
   * the caches ready-made batches. So each user has one of its own, begun at a random moment.
   */
  start(url: string, { users, rate }: Setup, expectedBody: string): void {
    for (const _ of range(users)) setTimeout(startUser, Math.random() * 1000, url, rate, expectedBody);
  },
  cpuUs: ownCpuUs,
  /** Of the answers in `seconds` from the epoch millisecond `from`. Faults count from the start. */
  report(from: number, seconds: number) {
    const bySecond = range(seconds).map((): number[] => []);
    for (const [index, at] of answeredAt.entries())
      bySecond[Math.floor((at - from) / 1000)]?.push(latenciesMs[index] as number);
    return { latency: summarise(bySecond.flat()), bySecond: bySecond.map(summarise), faults };
  },
};
export type Users = typeof users;

serve(users);
