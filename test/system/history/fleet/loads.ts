import { setTimeout as sleep } from 'node:timers/promises';
import { createWorker, defineHandler } from 'forewarm/worker';
import { pino } from 'pino';
import { Random } from 'random';
import type { Slot } from '../checker/records.js';
import { noteLoad } from './black-box.js';
import { drawValue, isLull, keyOf, patterns, type Value, VERSIONS } from './catalog.js';
import { now } from './journal.js';
import { Landings } from './landings.js';
import type { Stage } from './member.js';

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

  function load(slot: Slot, signal: AbortSignal): Promise<Value | undefined> {
    return new Promise((resolve, reject) => {
      const recorded = journal.record(async (began) => {
        const landed = landings.expect(`${slot.pattern}:${slot.id}`);
        let aborted: number | undefined;
        const onAbort = () => (aborted = now());
        signal.addEventListener('abort', onAbort);
        const fails = random.float() < 0.03 || (slot.pattern === 'fallible' && isLull(began));
        const { value, offer } = drawValue(random, name, slot);
        const begun = { type: 'load', process: name, slot, began } as const;
        noteLoad(blackBox, begun);
        // It ignores the signal, so a slow call returns a result that must be discarded.
        await sleep(random.float() < 0.003 ? TIMEOUT_MS + 50 : random.exponential(1 / 6)());
        signal.removeEventListener('abort', onAbort);
        const load = { ...begun, ended: now(), offer: fails ? undefined : offer, aborted };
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
    logger: pino({ level: 'silent' }),
    onEvent: (event) => event.type === 'load' && landings.announce(event.key),
    handlers: patterns.map((pattern) =>
      defineHandler(keyOf({ pattern, version }), {
        timeout: `${TIMEOUT_MS}ms`,
        backoff: { min: '10ms', max: '50ms' },
        load: (params, { signal }) => load({ pattern, version, id: (params as Slot).id }, signal),
      }),
    ),
  });
  await worker.start();
  return async () => {
    await worker.stop();
    landings.giveUp();
    await Promise.all(recording);
  };
}
