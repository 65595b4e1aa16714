import ms from 'ms';
import { CACHE_ASIDE, FOREWARM } from '../../bench/contenders/entrants.js';
import type { Plan } from '../../bench/harness/drive.js';
import { withFleet } from '../../bench/harness/fleet.js';
import { countingOrigin } from '../../bench/harness/origin.js';
import { planReads } from '../../bench/harness/plans.js';
import { coldSettings, withPrivateRedis } from '../../bench/harness/private-redis.js';
import { assertAllRight } from '../../bench/harness/report/summary.js';
import { type Database, openDatabase } from '../../jobs/database.js';
import { findProduct, findProducts } from '../../jobs/queries.js';
import { keepRunning } from './keep.js';
import { parseOptions } from './options.js';
import { runWithProgress } from './progress.js';
import { type Result, renderReport } from './report.js';
import { chooseScenario, type Scenario, WORKERS } from './scenario.js';

async function planScenario(db: Database, { idsByReader, pace }: Scenario): Promise<Plan[]> {
  const wanted = [...new Set(idsByReader.flat())];
  const products = new Map((await findProducts(db, wanted)).map((product) => [product.id, product]));
  const unknown = wanted.length - products.size;
  if (unknown > 0) console.log(`Ids that are not in the shop, and must read as absent: ${unknown}.`);
  return idsByReader.map((ids) => planReads(ids, pace, (id) => products.get(id)));
}

async function compare(db: Database, scenario: Scenario, redisUrl: string, keep = false): Promise<void> {
  const plans = await planScenario(db, scenario);
  const origin = countingOrigin((id) => findProduct(db, id), scenario.addedLatencyMs);
  const results: Result[] = [];
  for (const entrant of [CACHE_ASIDE, FOREWARM]) {
    const settings = coldSettings(redisUrl, scenario.ttlMs);
    const run = await withFleet(
      { entrant, settings, origin, readers: plans.length, workers: WORKERS },
      (fleet) => runWithProgress(entrant.name, fleet, origin, plans),
    );
    assertAllRight(entrant.name, run);
    results.push({ name: entrant.name, run });
  }
  console.log(`\n${renderReport(results, scenario.warmUpMs)}`);
  if (keep) await keepRunning(coldSettings(redisUrl, scenario.ttlMs), origin, plans);
}

async function main(): Promise<void> {
  const options = parseOptions();
  const scenario = await chooseScenario(options);
  console.log(scenario.description);
  console.log(`The TTL is ${ms(scenario.ttlMs)}, and Forewarm has ${WORKERS} worker processes.`);
  console.log(
    `The origin is the shop's SQL on an embedded PostgreSQL, plus ${scenario.addedLatencyMs} ms a query.\n`,
  );
  const db = await openDatabase();
  try {
    await withPrivateRedis((redisUrl) => compare(db, scenario, redisUrl, options.keep));
  } finally {
    await db.close();
  }
}

await main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
