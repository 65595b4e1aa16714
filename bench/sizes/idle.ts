import { ok } from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import { createWorker } from '../../dist/worker.js';
import { definePatterns, QUIET } from './fleet.js';
import type { Sheet } from './sheet.js';

const SETTLE_MS = 1500;
const WATCH_SECONDS = 3;

/** What a worker costs with no jobs. It runs in this process, which does nothing else meanwhile. */
export async function timeIdleWorker(sheet: Sheet, name: string, patterns: number): Promise<void> {
  const { handlers } = definePatterns(patterns);
  const worker = createWorker({ redis: sheet.redisUrl, handlers, logger: QUIET });
  const once = (call: () => Promise<void>, ready: boolean) => ({
    samples: 1,
    call,
    check: () => ok(worker.health().ready === ready),
  });
  const without = await sheet.server();
  await sheet.time(
    `worker.start, ${name}`,
    once(() => worker.start(), true),
  );
  await sleep(SETTLE_MS);

  const before = await sheet.server();
  const cpuBefore = process.cpuUsage();
  await sleep(WATCH_SECONDS * 1000);
  const { user, system } = process.cpuUsage(cpuBefore);
  const after = await sheet.server();
  const redisMs = (after.cpuMs - before.cpuMs) / WATCH_SECONDS;
  sheet.note(`idle CPU a second, ${name}`, (user + system) / 1000 / WATCH_SECONDS, redisMs);
  sheet.note(`idle commands a second, ${name} (count)`, (after.commands - before.commands) / WATCH_SECONDS);
  sheet.note(`connections, ${name} (count)`, after.connections - without.connections);

  await sheet.time(
    `worker.stop, ${name}`,
    once(() => worker.stop(), false),
  );
}
