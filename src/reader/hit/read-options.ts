import { addAbortListener } from 'node:events';
import { ForewarmError } from '../../errors.js';
import type { Definition } from '../../keys/key.js';
import { delay, durationParser } from '../../options.js';
import type { ReadOptions } from '../interface.js';
import type { CallSettings } from './call.js';

const parseWait = durationParser('The read option wait', delay);

/** By hand, not through a schema: this runs on every read that has options. */
export function callSettings(
  { policy }: Definition,
  options: ReadOptions | undefined,
  detailed: boolean,
): CallSettings {
  if (options === undefined) return { wait: policy.wait, detailed, signal: undefined };
  if (typeof options !== 'object' || options === null) throw invalid('must be an object');
  for (const name in options) {
    if (name !== 'wait' && name !== 'signal')
      throw invalid(`"${name}" is unknown. There are wait and signal`);
  }
  const { wait, signal } = options;
  if (signal !== undefined && typeof signal?.throwIfAborted !== 'function') {
    throw invalid('signal must be an AbortSignal');
  }
  signal?.throwIfAborted();
  return { wait: wait === undefined ? policy.wait : parseWait(wait), detailed, signal };
}

function invalid(problem: string): ForewarmError {
  return new ForewarmError('INVALID_CONFIG', `A read's options: ${problem}`);
}

export function abortable<T>(result: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (typeof signal?.throwIfAborted !== 'function') return result;
  return new Promise((resolve, reject) => {
    const listener = addAbortListener(signal, () => reject(signal.reason));
    result.then(resolve, reject).then(() => listener[Symbol.dispose]());
  });
}
