import ms from 'ms';
import { FOREWARM, UNMETERED } from '../contenders/entrants.js';
import { compareHits } from '../harness/hits/hits.js';
import type { BenchOptions } from '../harness/rounds.js';
import { compareTiers } from '../local/local.js';

const SAMPLE_MS = 500;

/** What the metrics cost hits. */
export async function metrics(options: BenchOptions): Promise<void> {
  await compareHits([FOREWARM, UNMETERED], '200 B', options, SAMPLE_MS);
  await compareTiers(
    ['Forewarm', 'Forewarm, no metrics'],
    'a plain value',
    { lifeMs: ms('10m'), sampleMs: SAMPLE_MS },
    options,
  );
}
