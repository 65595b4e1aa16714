import { deepStrictEqual, ok } from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import { max, sum } from 'simple-statistics';
import { Operator } from '../../dist/admin/operator.js';
import { definitionOf } from '../../dist/keys/key.js';
import { serverInfo } from '../../dist/redis/server-info.js';
import { createWorker, defineHandler } from '../../dist/worker.js';
import { startChild } from '../harness/children.js';
import { WITH_GC } from '../harness/meters/heap.js';
import { range } from '../harness/plans.js';
import { coldSettings } from '../harness/private-redis.js';
import { formatFigure, renderTable } from '../harness/report/table.js';
import type { BenchOptions } from '../harness/rounds.js';
import { SHAPES } from '../harness/values.js';
import { item } from './key.js';
import type { BacklogReader, Mix } from './reader.js';

const MINUTES = 10;
const READERS = 2;
const MIX: Mix = { waiting: 50, impatient: 400, stale: 50 };
const IDS_PER_READER = 1_000_000;
/** By then the backlog is full, and the reads that waited have timed out. */
const LEVEL_FROM_MINUTE = 3;
const ALLOWED_GROWTH = 1.1;
const DRAIN_LIMIT_MS = 120_000;
const { make } = SHAPES['200 B'];

export async function backlog({ redisUrl }: BenchOptions): Promise<void> {
  console.log(
    `No worker for ${MINUTES} minutes. Each second, each of ${READERS} readers reads new keys: ` +
      `${MIX.waiting} that it waits for, ${MIX.impatient} with wait: 0, and ${MIX.stale} that are stale.`,
  );
  const settings = coldSettings(redisUrl, 0);
  const connection = { redis: redisUrl, prefix: settings.prefix };
  const operator = new Operator(connection);
  const queue = () => operator.queues.state(definitionOf(item).origin.name);
  const readers = await Promise.all(
    range(READERS).map(async (index) => {
      const { api } = await startChild<BacklogReader>(
        new URL('reader.ts', import.meta.url),
        undefined,
        WITH_GC,
      );
      await api.start(settings, MIX, MINUTES * 60, index * IDS_PER_READER);
      return api;
    }),
  );

  async function sample(): Promise<Record<string, number>> {
    const servers = await serverInfo(operator.connections.queue);
    return {
      Backlog: (await queue()).waiting,
      'Redis, MB': sum(servers.map(({ usedMemory }) => usedMemory)) / 1e6,
      'Largest reader heap, MB': max(await Promise.all(readers.map((api) => api.liveHeapBytes()))) / 1e6,
    };
  }

  try {
    const start = performance.now();
    const samples: Record<string, number>[] = [];
    for (const minute of range(MINUTES + 1)) {
      await sleep(Math.max(0, start + minute * 60_000 - performance.now()));
      samples.push(await sample());
      console.error(`Minute ${minute}: ${JSON.stringify(samples[minute])}`);
    }
    const rows = samples.map((figures, minute) => [
      `Minute ${minute}`,
      ...Object.values(figures).map(formatFigure),
    ]);
    const level = samples[LEVEL_FROM_MINUTE] as Record<string, number>;
    console.log(renderTable(Object.keys(level), rows));
    const results = await Promise.all(readers.map((api) => api.results()));
    console.log(results);

    let loads = 0;
    const handler = defineHandler(item, {
      load: ({ id }) => {
        loads++;
        return make(id);
      },
    });
    const worker = createWorker({ ...connection, handlers: [handler] });
    const returnedAt = performance.now();
    await worker.start();
    try {
      deepStrictEqual(await untilAccepted(() => operator.reader.get(item, { id: -1 })), make(-1));
      const servedMs = performance.now() - returnedAt;
      while ((await queue()).waiting > 0) {
        ok(performance.now() - returnedAt < DRAIN_LIMIT_MS, 'The backlog did not drain');
        await sleep(100);
      }
      console.log(
        `A worker returned. It served a new miss after ${formatFigure(servedMs)} ms, and had emptied the ` +
          `backlog after ${formatFigure(performance.now() - returnedAt)} ms, with ${loads} loads.`,
      );
    } finally {
      await worker.stop();
    }

    for (const [label, figure] of Object.entries(level)) {
      const peak = max(samples.slice(LEVEL_FROM_MINUTE).map((figures) => figures[label] as number));
      ok(peak <= figure * ALLOWED_GROWTH, `${label} grew from ${figure} to ${peak}`);
    }
  } finally {
    await operator.close();
  }
}

/** Tries again while the backlog is still full. */
async function untilAccepted<T>(read: () => Promise<T>): Promise<T> {
  const giveUpAt = performance.now() + DRAIN_LIMIT_MS;
  for (;;) {
    try {
      return await read();
    } catch (error) {
      if ((error as { code?: string }).code !== 'OVERLOADED' || performance.now() > giveUpAt) throw error;
      await sleep(10);
    }
  }
}
