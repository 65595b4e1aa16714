import { createReader, type Reader } from '../../dist/index.js';
import type { BenchOptions } from '../harness/rounds.js';
import { QUIET } from './fleet.js';
import { timeIdleWorker } from './idle.js';
import { timeKeys } from './keys.js';
import { timeOperations } from './operations.js';
import { Sheet } from './sheet.js';
import { timeValues } from './values.js';

const PARTS: Record<string, (sheet: Sheet, cache: Reader, scale: number) => Promise<void>> = {
  values: timeValues,
  keys: timeKeys,
  'a small idle worker': (sheet, _cache, scale) => timeIdleWorker(sheet, '1 pattern', scale),
  'a large idle worker': (sheet, _cache, scale) => timeIdleWorker(sheet, '20 patterns', 20 * scale),
  'HTTP and the CLI': timeOperations,
};

export async function sizes({ redisUrl }: BenchOptions): Promise<void> {
  const sheet = new Sheet(redisUrl);
  try {
    for (const [name, part] of Object.entries(PARTS)) {
      console.error(`Measuring ${name}`);
      for (const scale of [1, 10]) {
        await sheet.redis.flushall();
        const cache = createReader({ redis: redisUrl, logger: QUIET });
        // So that its connections are open before any are counted.
        await cache.invalidateTag('none');
        await part(sheet, cache, scale).finally(() => cache.close());
      }
    }
  } finally {
    sheet.redis.disconnect();
  }
  console.log(sheet.render());
  console.log(
    'Milliseconds, but for counts. A label gives the usual size; for HTTP and the CLI it is 20 patterns.',
  );
}
