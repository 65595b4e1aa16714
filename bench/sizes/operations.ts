import { deepStrictEqual, ok } from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import { serveAdmin } from '../../dist/admin.js';
import type { Reader } from '../../dist/index.js';
import { createWorker } from '../../dist/worker.js';
import { timeCommands } from './cli.js';
import { definePatterns, QUIET } from './fleet.js';
import { timeRoutes } from './http.js';
import type { Sheet } from './sheet.js';

/** Readers and workers report their counts once a second. */
const REPORTED_MS = 1200;

/** What an operator asks of a fleet in which every pattern has just been read. */
export async function timeOperations(sheet: Sheet, cache: Reader, scale: number): Promise<void> {
  const { keys, handlers } = definePatterns(20 * scale);
  const last = `p${keys.length - 1}`;
  const worker = createWorker({ redis: sheet.redisUrl, handlers, logger: QUIET });
  const admin = await serveAdmin(worker, { port: 0 });
  try {
    await worker.start();
    for (const key of keys) {
      const read = () => cache.get(key, { id: '0' });
      deepStrictEqual(
        [await read(), ...(await Promise.all(Array.from({ length: 50 }, read)))],
        Array(51).fill('0'),
      );
    }
    await sleep(REPORTED_MS);
    await sheet.time('reader.metrics, 20 patterns', {
      call: () => cache.metrics(),
      check: (text) => ok(text.includes(`pattern="${last}:{id}"`)),
    });
    await timeRoutes(sheet, admin.url, last);
    await timeCommands(sheet, keys.length, last);
  } finally {
    await worker.stop().finally(admin.close);
  }
}
