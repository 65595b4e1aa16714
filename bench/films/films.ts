import { ok } from 'node:assert';
import { writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { median } from 'simple-statistics';
import { openDatabase } from '../../jobs/database.js';
import { root } from '../../scripts/run.mjs';
import { CACHE_ASIDE, FOREWARM, INLINE_PER } from '../contenders/entrants.js';
import { installPeers } from '../contenders/install.js';
import { range } from '../harness/plans.js';
import type { BenchOptions } from '../harness/rounds.js';
import { measure } from './measure.js';
import { withPrivatePostgres } from './postgres.js';
import { describeSetup, renderFigures } from './report.js';
import { type Results, readResults, type Setup, saveResults } from './results.js';
import { filmsNowShowing } from './shop.js';

export interface FilmsOptions extends Partial<Setup> {
  redraw?: boolean;
}

const FULL: Setup = { ttl: 60, expiries: 3, users: 800, rate: 5 };

/** Seeds the shop, and learns the right response from the database itself. */
async function prepareDatabase(url: string) {
  const db = await openDatabase(url);
  try {
    await db.query('VACUUM ANALYZE');
    await db.query('CHECKPOINT');
    const expectedBody = JSON.stringify(await filmsNowShowing(db));
    const timesMs: number[] = [];
    for (const _ of range(5)) {
      const start = performance.now();
      await filmsNowShowing(db);
      timesMs.push(performance.now() - start);
    }
    const [row] = await db.query<{ server_version: string }>('SHOW server_version');
    return { expectedBody, queryMs: median(timesMs), postgres: String(row?.server_version) };
  } finally {
    await db.close();
  }
}

/** A contender that goes wrong fails the command, but does not cost the others their runs. */
function record(setup: Setup, redisUrl: string, file: string): Promise<void> {
  ok(process.platform === 'linux', "This benchmark needs Linux: it reads PostgreSQL's CPU time from /proc.");
  return withPrivatePostgres(async (postgres) => {
    const { expectedBody, ...facts } = await prepareDatabase(postgres.url);
    const results: Results = {
      setup,
      ...facts,
      responseBytes: Buffer.byteLength(expectedBody),
      contenders: [],
    };
    for (const entrant of [CACHE_ASIDE, INLINE_PER, FOREWARM]) {
      console.error(`Running: ${entrant.name}`);
      try {
        const result = await measure(entrant, { setup, redisUrl, postgres, expectedBody });
        results.contenders.push(result);
        ok(Object.keys(result.faults).length === 0, `Bad responses: ${JSON.stringify(result.faults)}`);
      } catch (error) {
        console.error(`${entrant.name} went wrong.`, error);
        process.exitCode = 1;
      }
      saveResults(file, results);
    }
  });
}

export async function films(options: BenchOptions & FilmsOptions): Promise<void> {
  const { ttl = FULL.ttl, expiries = FULL.expiries, users = FULL.users, rate = FULL.rate } = options;
  const setup = { ttl, expiries, users, rate };
  const stem = join(root, 'bench', 'results', `films-${ttl}s-${expiries}x-${users}x${rate}`);
  const seriesFile = `${stem}.json`;
  // Only the full experiment replaces the documented plot.
  const plotFile = isDeepStrictEqual(setup, FULL) ? join(root, 'docs', 'films.svg') : `${stem}.svg`;
  installPeers();
  const { plot } = await import('./plot.js');

  if (!options.redraw) await record(setup, options.redisUrl, seriesFile);
  const results = readResults(seriesFile);
  ok(results.contenders.length > 0, 'No contender finished');
  console.log(`${describeSetup(results)}\n${renderFigures(results)}`);
  writeFileSync(plotFile, plot(results));
  console.log(`Series: ${relative(root, seriesFile)}. Plot: ${relative(root, plotFile)}.`);
}
