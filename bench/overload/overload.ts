import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pMap from 'p-map';
import { median } from 'simple-statistics';
import { root } from '../../scripts/run.mjs';
import { FOREWARM } from '../contenders/entrants.js';
import { FIELD, installLibraries } from '../contenders/field.js';
import type { Entrant } from '../harness/contender.js';
import type { Read } from '../harness/drive.js';
import { withFleet } from '../harness/fleet.js';
import { countingOrigin } from '../harness/origin.js';
import { planReads, range } from '../harness/plans.js';
import { coldSettings } from '../harness/private-redis.js';
import { assertAllRight } from '../harness/report/summary.js';
import { formatFigure, renderTable } from '../harness/report/table.js';
import { type BenchOptions, choose } from '../harness/rounds.js';
import { SHAPES } from '../harness/values.js';
import type { Curve, Point } from './plot.js';
import { pooled } from './pool.js';

export const OVERLOAD_DEFAULTS = {
  /** Milliseconds. */
  deadline: 2000,
  /** In percent of the origin's capacity. */
  loads: [50, 90, 125, 150, 200, 400],
  only: ['Forewarm', 'Cache-aside', 'layered-loader'],
};

type Setup = BenchOptions & typeof OVERLOAD_DEFAULTS;

interface Subject {
  entrant: Entrant;
  poolTimesOut: boolean;
}

const CONNECTIONS = 8;
const QUERY_MS = 100;
const CAPACITY = (CONNECTIONS * 1000) / QUERY_MS;
const TTL_MS = 3_600_000;
/** In deadlines. At 125% of capacity, a queue takes four to grow one deadline long. */
const SETTLING = 5;
const MEASURED = 3;
const { make } = SHAPES['200 B'];

const TABLES: Record<keyof Omit<Point, 'load'>, string> = {
  answered: "Reads answered in time, in percent of the origin's capacity",
  answerMs: 'Median time to an answer, ms',
  failureMs: 'Median time to a failure, ms',
};

export async function overload(options: BenchOptions): Promise<void> {
  const setup = { ...OVERLOAD_DEFAULTS, ...options } as Setup;
  const subjects = choose(FIELD, setup.only).flatMap((entrant) =>
    (entrant === FOREWARM ? [false] : [false, true]).map((poolTimesOut) => ({ entrant, poolTimesOut })),
  );
  console.log(
    `With ${installLibraries()}.\nEvery read is of a new key, and has ${setup.deadline} ms. Each contender has an ` +
      `origin of its own: a pool of ${CONNECTIONS} connections and a query of ${QUERY_MS} ms, so ${CAPACITY} calls/s. ` +
      'Forewarm is given that concurrency and that wait. The others run twice: on a pool that queues without limit, ' +
      `and on one that gives up ${2 * QUERY_MS} ms before the deadline. ` +
      `Each load runs for ${SETTLING} deadlines, and is then measured for ${MEASURED}.`,
  );
  // The contenders mostly wait for their origins, so they can run at the same time.
  const steps = await pMap(
    setup.loads,
    (load) => {
      console.error(`Offering ${load}% of capacity`);
      return Promise.all(subjects.map((subject) => offer(subject, load, setup)));
    },
    { concurrency: 1 },
  );
  const curves = subjects.map(({ entrant, poolTimesOut }, index) => ({
    name: poolTimesOut ? `${entrant.name}, pool timeout` : entrant.name,
    points: steps.map((points) => points[index] as Point),
  }));
  printTables(curves, setup.loads);
  await savePlot(curves);
}

async function offer({ entrant, poolTimesOut }: Subject, load: number, setup: Setup): Promise<Point> {
  const deadlineMs = setup.deadline;
  const timeoutMs = poolTimesOut ? deadlineMs - 2 * QUERY_MS : Number.POSITIVE_INFINITY;
  const origin = countingOrigin(pooled(make, { connections: CONNECTIONS, queryMs: QUERY_MS, timeoutMs }), 0);
  const settings = {
    ...coldSettings(setup.redisUrl, TTL_MS),
    limits: { concurrency: CONNECTIONS, deadlineMs },
  };
  const perSecond = (CAPACITY * load) / 100;
  const readsIn = (deadlines: number): number => Math.round((perSecond * deadlines * deadlineMs) / 1000);
  // Reads go on for one more deadline, so that those measured cannot gain from the load's end.
  const ids = range(readsIn(SETTLING + MEASURED + 1));
  const plan = { ...planReads(ids, { perSecond, oneATurn: true }, make), valuesOnly: true, deadlineMs };

  const run = await withFleet({ entrant, settings, origin, readers: 1, workers: 1 }, (fleet) =>
    fleet.run([plan]),
  );
  assertAllRight(entrant.name, { ...run, reads: run.reads.filter((read) => !read.failed) });
  const reads = run.reads.filter(({ id }) => id >= readsIn(SETTLING) && id < readsIn(SETTLING + MEASURED));
  const answers = reads.filter((read) => !read.failed);
  return {
    load,
    answered: (load * answers.length) / reads.length,
    answerMs: medianLatency(answers),
    failureMs: medianLatency(reads.filter((read) => read.failed)),
  };
}

function medianLatency(reads: Read[]): number | undefined {
  return reads.length === 0 ? undefined : median(reads.map((read) => read.latencyMs));
}

function printTables(curves: Curve[], loads: number[]): void {
  const cell = (figure: number | undefined): string =>
    figure === undefined ? '' : formatFigure(Math.round(figure));
  for (const [field, title] of Object.entries(TABLES) as [keyof Point, string][]) {
    const rows = curves.map(({ name, points }) => [name, ...points.map((point) => cell(point[field]))]);
    console.log(
      `${title}, by offered load\n${renderTable(
        loads.map((load) => `${load}%`),
        rows,
      )}\n`,
    );
  }
}

async function savePlot(curves: Curve[]): Promise<void> {
  const { plot } = await import('./plot.js');
  const folder = join(root, 'bench', 'results');
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'overload.svg'), plot(curves));
  console.log('The plot is in bench/results/overload.svg.');
}
