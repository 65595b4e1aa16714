import { runKeyList } from '../key-list/run.js';
import { withKeys } from '../operate.js';
import type { ListFlags } from '../options.js';
import { countsText, duration } from '../views/format.js';

export function warm(file: string, flags: ListFlags): Promise<void> {
  return withKeys(flags, async (operator) => {
    const startedAt = performance.now();
    const counts = await runKeyList(operator, file, flags, {
      none: { loaded: 0, fresh: 0, absent: 0, failed: 0 },
      start: (definition, inputs, { progressed, failed }) =>
        operator.reader.warm(definition, inputs, { onProgress: progressed, onFailure: failed }),
      finished: ({ loaded, fresh, absent, failed }) => loaded + fresh + absent + failed,
    });
    return {
      json: counts,
      lines: [`${countsText(counts)}, in ${duration(performance.now() - startedAt)}`],
      failed: counts.failed + counts.rejected > 0,
    };
  });
}
