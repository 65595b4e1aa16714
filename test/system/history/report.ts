import type { RunResult } from './run.js';

/** The seed, the counts, and each violation with its calls in the order in which they began. */
export function describeRun({ seed, operations, elapsedMs, counts, violations, error }: RunResult): string {
  const seconds = (elapsedMs / 1000).toFixed(1);
  return [
    `Seed ${seed}: ${operations} operations in ${seconds} s, ${violations.length > 0 || error ? 'FAILED' : 'no violation'}`,
    ...Object.keys(counts)
      .sort()
      .map((kind) => `  ${String(counts[kind]).padStart(9)} ${kind}`),
    ...(error ? [`\n${error.stack}`] : []),
    ...violations.flatMap(({ guarantee, problem, records }) => [
      `\nGuarantee ${guarantee}: ${problem}`,
      ...records
        .toSorted((a, b) => a.began - b.began)
        .map(
          ({ began, ended, ...rest }) =>
            `  ${began.toFixed(3)} to ${ended.toFixed(3)} ms  ${JSON.stringify(rest)}`,
        ),
    ]),
  ].join('\n');
}
