import { setTimeout as sleep } from 'node:timers/promises';
import { createReader, type Reader } from 'forewarm';
import { createWorker, defineHandler, type LoadContext } from 'forewarm/worker';
import { pino } from 'pino';
import { Random } from 'random';
import type { Answer, Slot } from '../checker/records.js';
import { noteLoad } from './black-box.js';
import {
  drawId,
  drawValue,
  inputsOf,
  isLull,
  keyOf,
  patterns,
  type Value,
  VERSIONS,
  WAIT_MS,
} from './catalog.js';
import { now } from './journal.js';
import { Landings } from './landings.js';
import type { Stage } from './member.js';
import { answer } from './operations.js';

const TIMEOUT_MS = 250;

/** Starts a worker per version, since events name none, on an origin with random delays and failures. */
export async function startLoads(stage: Stage): Promise<() => Promise<void>> {
  const stops = await Promise.all(VERSIONS.map((version) => startWorker(stage, version)));
  return async () => void (await Promise.all(stops.map((stop) => stop())));
}

async function startWorker({ name, seed, connection, blackBox, journal }: Stage, version: number) {
  const random = new Random(`${seed} ${name} ${version}`);
  const landings = new Landings();
  const recording = new Set<Promise<void>>();

  const logger = pino({ level: 'silent' });
  const reader = createReader({ ...connection, logger });

  /** Undefined if one of them fails. */
  function readInputs({ pattern }: Slot, ctx: LoadContext): Promise<Answer[] | undefined> {
    const source: Pick<Reader, 'get'> = random.boolean() ? ctx : reader;
    const slots = inputsOf(pattern).map((input) => ({ pattern: input, version, id: drawId(random) }));
    const reads = slots.map(async (input) => answer(input, await source.get(keyOf(input), { id: input.id })));
    return Promise.all(reads).catch(() => undefined);
  }

  function load(slot: Slot, ctx: LoadContext): Promise<Value | undefined> {
    const { signal } = ctx;
    return new Promise((resolve, reject) => {
      const recorded = journal.record(async (began) => {
        const landed = landings.expect(`${slot.pattern}:${slot.id}`);
        let aborted: number | undefined;
        const onAbort = () => (aborted = now());
        signal.addEventListener('abort', onAbort);
        const { value, offer } = drawValue(random, name, slot);
        const begun = { type: 'load', process: name, slot, began } as const;
        noteLoad(blackBox, begun);
        const inputs = await readInputs(slot, ctx);
        const fails = !inputs || random.float() < 0.03 || (slot.pattern === 'fallible' && isLull(began));
        // It ignores the signal, so a slow call returns a result that must be discarded.
        await sleep(random.float() < 0.003 ? TIMEOUT_MS + 50 : random.exponential(1 / 6)());
        signal.removeEventListener('abort', onAbort);
        const load = { ...begun, ended: now(), offer: fails ? undefined : { ...offer, inputs }, aborted };
        noteLoad(blackBox, load);
        if (fails) reject(new Error('The origin failed'));
        else resolve(value);
        return { ...load, landed: await landed };
      });
      recording.add(recorded);
      void recorded.then(() => recording.delete(recorded));
    });
  }

  const worker = createWorker({
    ...connection,
    logger,
    onEvent: (event) => event.type === 'load' && landings.announce(event.key),
    handlers: patterns.map((pattern) =>
      defineHandler(keyOf({ pattern, version }), {
        timeout: `${TIMEOUT_MS + (inputsOf(pattern).length > 0 ? WAIT_MS : 0)}ms`,
        backoff: { min: '10ms', max: '50ms' },
        load: (params, ctx) => load({ pattern, version, id: (params as Slot).id }, ctx),
      }),
    ),
  });
  await worker.start();
  return async () => {
    await worker.stop();
    await reader.close();
    landings.giveUp();
    await Promise.all(recording);
  };
}
