import { fileURLToPath } from 'node:url';
import { FOREWARM } from '../../bench/contenders/entrants.js';
import { startChild } from '../../bench/harness/children.js';
import type { Settings } from '../../bench/harness/contender.js';
import type { Plan } from '../../bench/harness/drive.js';
import { withFleet } from '../../bench/harness/fleet.js';
import type { Origin } from '../../bench/harness/origin.js';
import { range } from '../../bench/harness/plans.js';
import { assertAllRight } from '../../bench/harness/report/summary.js';
import { formatFigure } from '../../bench/harness/report/table.js';
import manifest from '../../package.json' with { type: 'json' };
import { freePort } from '../redis-server.js';
import { WORKERS } from './scenario.js';

const CLI = new URL(`../../${manifest.bin.forewarm}`, import.meta.url);
const ENTRY = fileURLToPath(new URL('board-worker.ts', import.meta.url));

/** Repeats the load until interrupted. The workers are `forewarm worker` itself, which serves the live page. */
export async function keepRunning(settings: Settings, origin: Origin, plans: Plan[]): Promise<void> {
  const [port] = await Promise.all(range(WORKERS).map(() => startWorker(settings, origin)));
  await withFleet(
    { entrant: FOREWARM, settings, origin, readers: plans.length, workers: 0 },
    async (fleet) => {
      console.log(`\nLive page:  http://127.0.0.1:${port}/\nBull Board: http://127.0.0.1:${port}/queues`);
      console.log('The load keeps running. Ctrl-C ends it.');
      for (;;) {
        const run = await fleet.run(plans);
        assertAllRight(FOREWARM.name, run);
        console.log(
          `${formatFigure(run.reads.length)} reads, ${formatFigure(run.calls.length)} origin calls`,
        );
      }
    },
  );
}

async function startWorker(settings: Settings, { load }: Origin): Promise<number> {
  const port = await freePort();
  const env = { REDIS_URL: settings.redisUrl, DEMO_SETTINGS: JSON.stringify(settings) };
  await startChild(CLI, { load }, { args: ['worker', ENTRY, '--port', `${port}`], env });
  return port;
}
