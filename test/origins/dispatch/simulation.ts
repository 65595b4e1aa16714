import { defineKey } from 'forewarm';
import { createTestReader } from 'forewarm/testing';
import { defineHandler } from 'forewarm/worker';
import { pino } from 'pino';
import { vi } from 'vitest';
import { type Definition, definitionOf } from '../../../src/keys/key.js';
import { Reporter } from '../../../src/observability/reporter.js';
import { Dispatcher } from '../../../src/origins/dispatch/dispatcher.js';
import type { Loader } from '../../../src/origins/handler.js';
import { MemoryWaitGraph } from '../../../src/origins/inputs/wait-graph.js';
import { ProcessLimits } from '../../../src/origins/limits/process-limits.js';
import { LoadReports } from '../../../src/origins/load-reports.js';
import type { Ending, Urgency } from '../../../src/origins/load-request.js';
import type { LoadStore } from '../../../src/origins/load-store.js';
import { seeded } from '../../support/seeded.js';

const WAIT_MS = 5000;

export interface Answer {
  readonly at: number;
  readonly ms: number;
  /** `ok`, an error's code, or `late`. */
  readonly result: string;
}

export const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/** A real dispatcher in simulated time, with a store that grants every claim. The caller turns on fake timers. */
export function simulate(slots: number, seed: number) {
  const random = seeded(seed);
  const store: LoadStore = {
    claim: async (_, requests) =>
      requests.map((request) => ({
        ...request,
        request,
        queueMs: 0,
        deaths: 0,
        previous: async () => undefined,
      })),
    commit: async (_handler, _leases, results) =>
      results.map(({ kind }) => (kind === 'loaded' ? 'stored' : 'failed')),
    inputsOf: () => ({ prefix: undefined, graph: new MemoryWaitGraph(), reader: () => createTestReader() }),
    release: async () => {},
  };
  const { origin }: Definition = definitionOf(defineKey('any', { ttl: '1m' }));
  const reports = new LoadReports(new Reporter({ logger: pino({ level: 'silent' }) }));
  const dispatcher = new Dispatcher({
    origin,
    concurrency: slots,
    limits: new ProcessLimits(origin),
    store,
    reports,
  });
  const begin = Date.now();
  let keys = 0;

  function pattern(name: string, load: (params: { id: string }) => unknown) {
    const handler = defineHandler(defineKey(`${name}:{id}`, { ttl: '1m' }), { load }) as Loader;
    const answers: Answer[] = [];
    /** The keys that were not given a call. */
    const refusals: string[] = [];

    function read(urgency: Urgency = 'miss', id = `${keys++}`): Promise<void> {
      const askedAt = Date.now();
      const deadline = urgency === 'miss' ? askedAt + WAIT_MS : Infinity;
      return new Promise((resolve) => {
        const finish = (ending: Ending) => {
          const failure = ('error' in ending && ending.error?.code) || undefined;
          const result = Date.now() >= deadline ? 'late' : (failure ?? 'ok');
          answers.push({ at: askedAt - begin, ms: Date.now() - askedAt, result });
          if (ending.kind === 'refused') refusals.push(id);
          resolve();
        };
        const request = {
          name: id,
          params: { id },
          urgency,
          reason: 'miss',
          seen: 0,
          askedAt,
          deadline,
        } as const;
        dispatcher.add(handler, { ...request, wantedUntil: deadline, requesters: [{ finish }] });
      });
    }

    return {
      answers,
      refusals,
      read,
      /** Reads that arrive at random, whatever becomes of earlier ones. */
      async open(perSecond: number, seconds: number, urgency?: Urgency, idOf?: () => string) {
        for (const end = Date.now() + 1000 * seconds; Date.now() < end;) {
          void read(urgency, idOf?.());
          await pause(Math.round((-Math.log(random()) * 1000) / perSecond));
        }
      },
      /** Callers that each read again as soon as they are answered. */
      closed(callers: number, seconds: number) {
        const end = Date.now() + 1000 * seconds;
        return Promise.all(
          Array.from({ length: callers }, async () => {
            while (Date.now() < end) await read();
          }),
        );
      },
    };
  }

  return {
    pattern,
    random,
    elapsed: () => Date.now() - begin,
    run: (seconds: number) => vi.advanceTimersByTimeAsync(1000 * seconds),
  };
}

export const shareOf = (result: string, answers: readonly Answer[]) =>
  answers.filter((answer) => answer.result === result).length / answers.length;

export const medianMs = (result: string, answers: readonly Answer[]) => {
  const times = answers.filter((answer) => answer.result === result).map(({ ms }) => ms);
  return times.sort((a, b) => a - b)[times.length >> 1];
};
