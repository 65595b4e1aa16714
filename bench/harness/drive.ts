import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { inspect, isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import type { Cache, PlainCache, Reading } from './contender.js';
import { epochMs } from './meters/clock.js';

/**
 * Reads arrive on a clock, however slow the answers are, or else each answer makes room for the next.
 * With `oneATurn`, even reads that are behind the clock begin in separate turns of the event loop, as requests do.
 */
export type Pace = { perSecond: number; oneATurn?: boolean } | { inFlight: number; pauseMs?: number };

export interface Plan {
  ids: number[];
  pace: Pace;
  /** The JSON of each id's right value. An id that is left out must read as absent. */
  expected: Map<number, string>;
  /** Reads through `get`, so that no read is marked as having waited. */
  valuesOnly?: boolean;
  /** A read that is not answered within this time has failed. */
  deadlineMs?: number;
}

export interface Read {
  id: number;
  /** Epoch milliseconds. */
  startedAt: number;
  /** From the call to its answer. */
  latencyMs: number;
  waited: boolean;
  /** Set if the read failed or gave a wrong value. */
  fault?: string;
  /** The fault is that it gave no answer. */
  failed?: boolean;
}

/** Makes the plan's reads, handing each to `record` as it ends. */
export async function drive(
  cache: PlainCache & Partial<Cache>,
  plan: Plan,
  record: (read: Read) => void,
): Promise<void> {
  const { ids, pace, expected, valuesOnly, deadlineMs } = plan;
  const ask = valuesOnly ? async (id: number) => ({ value: await cache.get(id), waited: false }) : cache.read;
  if (!ask) throw new Error('This contender cannot tell whether a read waited: give it a valuesOnly plan');
  const askInTime = deadlineMs === undefined ? ask : (id: number) => within(deadlineMs, ask(id));
  const read = async (id: number): Promise<void> =>
    record(await checkedRead(askInTime, id, expected.get(id)));

  if ('inFlight' in pace) {
    const readAndPause = async (id: number): Promise<void> => {
      await read(id);
      if (pace.pauseMs) await sleep(pace.pauseMs);
    };
    await pMap(ids, readAndPause, { concurrency: pace.inFlight });
    return;
  }

  const start = performance.now();
  const pending: Promise<void>[] = [];
  for (const [index, id] of ids.entries()) {
    const earlyMs = start + (index * 1000) / pace.perSecond - performance.now();
    if (earlyMs > 0) await sleep(earlyMs);
    else if (pace.oneATurn) await nextTurn();
    pending.push(read(id));
  }
  await Promise.all(pending);
}

function within(deadlineMs: number, reading: Promise<Reading>): Promise<Reading> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`No answer within ${deadlineMs} ms`)), deadlineMs);
    reading.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

async function checkedRead(
  ask: (id: number) => Promise<Reading>,
  id: number,
  expected: string | undefined,
): Promise<Read> {
  const startedAt = epochMs();
  const start = performance.now();
  try {
    const { value, waited } = await ask(id);
    const read: Read = { id, startedAt, latencyMs: performance.now() - start, waited };
    if (!sameJson(JSON.stringify(value), expected))
      read.fault = `id ${id} gave ${inspect(value)}, not ${expected}`;
    return read;
  } catch (error) {
    return {
      id,
      startedAt,
      latencyMs: performance.now() - start,
      waited: true,
      failed: true,
      fault: `id ${id}: ${error}`,
    };
  }
}

/** Contenders that store JSON give dates back as strings, and some of them sort the fields. */
function sameJson(actual: string | undefined, expected: string | undefined): boolean {
  if (actual === expected) return true;
  return !!actual && !!expected && isDeepStrictEqual(JSON.parse(actual), JSON.parse(expected));
}
