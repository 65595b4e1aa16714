import type { ForewarmEvent } from 'forewarm';
import { Child } from './child.js';
import { Recorder } from './recorder.js';
import { PATIENT_TIMEOUT, type Rig } from './rig.js';

/** The arguments of `defineKey`, in a form that can be sent to another process. */
export type KeySpec = readonly [pattern: string, options: object];

interface ProcessOptions {
  key: KeySpec;
  /** Default: the rig's. */
  connection?: object;
  env?: Record<string, string>;
  /** How wrong the process's wall clock is. */
  clockSkewMs?: number;
}

export interface RemoteEntry {
  status: string;
  value?: unknown;
  ageMs?: number;
  waited: boolean;
}

export interface RemoteLoad {
  readonly params: unknown;
  readonly reason: string;
  /** Ends the load, after blocking the worker's event loop for `blockMs`. */
  resolve(value: unknown, options?: { blockMs: number }): Promise<void>;
  reject(message: string): Promise<void>;
}

async function start(rig: Rig, program: string, options: object, onLoad?: (body: never) => void) {
  const events = new Recorder<ForewarmEvent>();
  const connection = { ...rig.connection, redisTimeout: PATIENT_TIMEOUT };
  const child = new Child(program, { connection, ...options }, (name, body) => {
    if (name === 'event') events.record(JSON.parse(body as string));
    else onLoad?.(body as never);
  });
  rig.onClose(() => child.close());
  await child.call('start');
  return { child, events };
}

export async function readerProcess(rig: Rig, options: ProcessOptions) {
  const { child, events } = await start(rig, 'reader', options);
  return {
    child,
    events,
    getEntry: (params?: object, readOptions?: object) =>
      child.call<RemoteEntry>('getEntry', params, readOptions),
  };
}

/** A started worker whose loads the test takes from `loads` and settles one by one. */
export async function workerProcess(rig: Rig, options: ProcessOptions & { handler?: object }) {
  const loads = new Recorder<RemoteLoad>();
  const worker = await start(rig, 'worker', options, onLoad);

  function onLoad({ id, ...load }: { id: number; params: unknown; reason: string }): void {
    loads.record({
      ...load,
      resolve: (value, how) => worker.child.call('resolve', id, value, how?.blockMs),
      reject: (message) => worker.child.call('reject', id, message),
    });
  }

  return { ...worker, loads };
}
