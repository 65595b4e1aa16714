import { Random } from 'random';
import { xfetch } from '../../src/entries/freshness.js';
import { seeded } from '../../test/support/seeded.js';

export const REQUESTS_PER_RECOMPUTE = 140;
export const BETAS = [0.5, 1, 1.5];
/** Each expiry is watched from so early that only one in e^this would have had a recompute before. */
const HEAD_START = 10;

/** The mean that Vattani, Chierichetti and Lowenstein (2015) derive. */
export function predictedStampede(beta: number): number {
  return Math.exp(1 / beta);
}

/**
 * For each expiry, how many requests recompute before the first of them has finished. Requests arrive as a
 * Poisson process, and nothing deduplicates them. The unit of time is one recompute.
 */
export function simulateStampedes(beta: number, expiries: number, seed: number): number[] {
  const random = new Random(seeded(seed));
  const gap = random.exponential(REQUESTS_PER_RECOMPUTE);
  const start = beta * (Math.log(REQUESTS_PER_RECOMPUTE * beta) + HEAD_START);
  return Array.from({ length: expiries }, () => {
    let recomputes = 0;
    let replacedAt = -Infinity;
    for (let timeLeft = start; timeLeft > replacedAt; timeLeft -= gap()) {
      if (xfetch(timeLeft, beta, random.float()) && recomputes++ === 0) replacedAt = timeLeft - 1;
    }
    return recomputes;
  });
}
