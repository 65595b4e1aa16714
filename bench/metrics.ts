import ms from 'ms';
import { UNMETERED } from './entrants.js';
import { FOREWARM } from './harness/entrants.js';
import { compareHits } from './hits.js';
import { compareTiers } from './local.js';
import type { BenchOptions } from './rounds.js';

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
