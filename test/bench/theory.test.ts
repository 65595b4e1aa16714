import { mean } from 'simple-statistics';
import { expect, test } from 'vitest';
import { BETAS, predictedStampede, simulateStampedes } from '../../bench/theory/stampedes.js';

test.each(BETAS)('with beta %d, the bare check gives a mean stampede of about e^(1/beta)', (beta) => {
  const ratio = mean(simulateStampedes(beta, 3000, 1)) / predictedStampede(beta);
  expect(Math.abs(ratio - 1)).toBeLessThan(0.06);
});
