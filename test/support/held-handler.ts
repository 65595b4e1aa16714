import type { Key } from 'forewarm';
import { defineHandler, type HandlerOptions, type LoadContext } from 'forewarm/worker';
import { gate } from './gate.js';
import { Recorder } from './recorder.js';

/** A call to the origin that has begun, and ends when the test says so. */
export interface HeldLoad {
  readonly params: unknown;
  readonly ctx: LoadContext;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

/** A handler whose loads the test takes from `loads` and settles one by one. */
export function heldHandler(key: Key, options: Omit<HandlerOptions<Key>, 'load'> = {}) {
  const loads = new Recorder<HeldLoad>();
  const handler = defineHandler(key, {
    ...options,
    load(params, ctx) {
      const result = gate<unknown>();
      loads.record({ params, ctx, resolve: result.open, reject: result.fail });
      return result.opened;
    },
  });
  return { handler, loads };
}
