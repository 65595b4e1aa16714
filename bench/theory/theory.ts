import { mean, sampleStandardDeviation } from 'simple-statistics';
import { formatFigure, renderTable } from '../harness/report/table.js';
import { BETAS, predictedStampede, REQUESTS_PER_RECOMPUTE, simulateStampedes } from './stampedes.js';

const EXPIRIES = 20_000;
const SEED = 1;

export async function theory(): Promise<void> {
  console.log(
    `Forewarm's check without deduplication, floor and cap, at ${REQUESTS_PER_RECOMPUTE} requests per recompute time: ` +
      `recomputes per expiry, over ${EXPIRIES} simulated expiries from seed ${SEED}.`,
  );
  const rows = BETAS.map((beta) => {
    const sizes = simulateStampedes(beta, EXPIRIES, SEED);
    const error = sampleStandardDeviation(sizes) / Math.sqrt(EXPIRIES);
    return [`beta ${beta}`, ...[mean(sizes), error, predictedStampede(beta)].map(formatFigure)];
  });
  console.log(renderTable(['Mean', 'Standard error', 'e^(1/beta)'], rows));
}
