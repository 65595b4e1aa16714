import { setTimeout as sleep } from 'node:timers/promises';
import { createReader, ForewarmError, type Reader } from 'forewarm';
import { pino } from 'pino';
import { Random } from 'random';
import type { Answer, Call } from '../checker/records.js';
import { isLull, localPatterns, patterns } from './catalog.js';
import { now } from './journal.js';
import type { Stage } from './member.js';
import { drawRead, drawWrite, type Operation, REDIS_TIMEOUT_MS } from './operations.js';
import { starvedMs } from './starvation.js';

/** Readers write a little too. Holders never do, so that one which is killed takes no unrecorded value with it. */
const HABITS = {
  reader: { callers: 192, writeShare: 0.002, pauseMs: 0, reads: patterns },
  holder: { callers: 8, writeShare: 0, pauseMs: 4, reads: localPatterns },
  writer: { callers: 4, writeShare: 0.7, pauseMs: 40, reads: patterns },
};
const PACED_HABITS = {
  reader: { ...HABITS.reader, callers: 12, pauseMs: 120 },
  holder: { ...HABITS.holder, pauseMs: 20 },
  writer: { ...HABITS.writer, callers: 3, pauseMs: 120 },
};
/** Callers begin over this time. A process that connects and compiles under full load is too busy to keep deadlines. */
const RAMP_MS = 2000;
/** A call this far past its limit is recorded as never settling. */
const ABANDON_MS = 5000;

/** Starts callers that each make one random call after another. */
export function startCalls({ name, role, seed, connection, paced, journal }: Stage): () => Promise<void> {
  const { callers, writeShare, pauseMs, reads } = (paced ? PACED_HABITS : HABITS)[
    role as keyof typeof HABITS
  ];
  const logger = pino({ level: 'silent' });
  const reader = createReader({ ...connection, logger, redisTimeout: `${REDIS_TIMEOUT_MS}ms` });
  let running = true;
  const writing = new Set<Operation>();

  async function keepCalling(random: Random): Promise<void> {
    await sleep(random.float(0, RAMP_MS));
    while (running) {
      const writes = random.float() < writeShare && !isLull(now());
      const operation = writes ? drawWrite(random, name) : drawRead(random, reads);
      // Before `began` is read, or a wait for a core between the two would count against the call.
      const starvedBefore = starvedMs();
      // A write's time counts from its turn, which may come after this reader's earlier writes.
      const limit = writes
        ? [...writing.add(operation)].reduce((sum, { limit }) => sum + limit, 0)
        : operation.limit;
      await journal.record((began) => perform(reader, { ...operation, limit }, name, began, starvedBefore));
      writing.delete(operation);
      // A caller whose calls all fail at once must still let the event loop turn.
      if (pauseMs > 0 || random.float() < 0.01) await sleep(random.float(0, pauseMs));
    }
  }

  const calling = Array.from({ length: callers }, (_, index) =>
    keepCalling(new Random(`${seed} ${name} ${index}`)),
  );
  return async () => {
    running = false;
    await Promise.all(calling);
    await reader.close();
  };
}

function perform(
  reader: Reader,
  { run, ...call }: Operation,
  process: string,
  began: number,
  starvedBefore: number,
): Promise<Call> {
  return new Promise((resolve) => {
    let fromMemory = true;
    globalThis.process.nextTick(() => {
      fromMemory = false;
    });
    function end(answers: Answer[] | undefined, failure?: Call['failure']): void {
      const outcome = { process, began, ended: now(), starved: starvedMs() - starvedBefore, failure };
      clearTimeout(timer);
      resolve(
        call.type === 'read'
          ? { ...call, ...outcome, answers: answers ?? [], fromMemory }
          : { ...call, ...outcome },
      );
    }
    const timer = setTimeout(
      () => end([], { kind: 'unsettled', detail: 'abandoned' }),
      call.limit + ABANDON_MS,
    );
    run(reader).then(
      (answers) => end(answers as Answer[] | undefined),
      (error) =>
        end(
          [],
          error instanceof ForewarmError
            ? { kind: 'coded', detail: error.code }
            : { kind: 'uncoded', detail: String(error) },
        ),
    );
  });
}
