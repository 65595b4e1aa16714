import './skewed-clock.mjs';
import { defineKey, defineOrigin } from 'forewarm';
import { createWorker, defineHandler } from 'forewarm/worker';
import { pino } from 'pino';
import { notify, serve, settings } from './ipc.mjs';

/** Each load waits for the parent to settle it. */
const loads = [];

async function load(params, { reason }) {
  const { value, blockMs } = await new Promise((resolve, reject) => {
    notify('load', { id: loads.push({ resolve, reject }) - 1, params, reason });
  });
  // Stops the event loop as a long computation would, without taking a core.
  if (blockMs) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, blockMs);
  return value;
}

async function loadMany(items) {
  await Promise.all(items.map((item) => load(item.params, item).then(item.resolve, item.reject)));
}

const [pattern, { origin, ...options }] = settings.key;
const key = defineKey(pattern, { ...options, ...(origin && { origin: defineOrigin(...origin) }) });

const handler = defineHandler(key, {
  ...settings.handler,
  ...(settings.handler?.batchSize ? { loadMany } : { load }),
});

const worker = createWorker({
  ...settings.connection,
  handlers: [handler],
  logger: pino({ level: 'silent' }),
  onEvent: (event) => notify('event', JSON.stringify(event)),
});

serve(
  {
    start: () => worker.start(),
    stop: (options) => worker.stop(options),
    resolve: (id, value, blockMs) => loads[id].resolve({ value, blockMs }),
    reject: (id, message) => loads[id].reject(new Error(message)),
  },
  () => worker.stop({ timeout: '1s' }),
);
