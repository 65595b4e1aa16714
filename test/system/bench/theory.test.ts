import { mean } from 'simple-statistics';
import { expect, test, vi } from 'vitest';
import { BETAS, predictedStampede, simulateStampedes } from '../../../bench/theory/stampedes.js';

// Seconds of pure computation, which a busy machine multiplies.
vi.setConfig({ testTimeout: 120_000 });

test.each(BETAS)('with beta %d, the bare check gives a mean stampede of about e^(1/beta)', (beta) => {
  const ratio = mean(simulateStampedes(beta, 3000, 1)) / predictedStampede(beta);
  expect(Math.abs(ratio - 1)).toBeLessThan(0.06);
});
