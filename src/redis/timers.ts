import { runInThisContext } from 'node:vm';

/*
 * Timers that an application's tests cannot replace. Fake timers drop their callbacks when they are restored,
 * and whatever was waiting for one, such as a batch or a reconnection, would then wait for ever.
 */

export {
  clearImmediate,
  clearInterval,
  clearTimeout,
  setImmediate,
  setInterval,
  setTimeout,
} from 'node:timers';

/** Jest gives each test file a copy of `process`, and fakes that copy's. */
export const nextTick: (callback: () => void) => void = runInThisContext('process.nextTick');
