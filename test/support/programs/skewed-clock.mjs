// Imported before anything else, so that every library sees a host whose wall clock is wrong.
import { settings } from './ipc.mjs';

const { clockSkewMs = 0 } = settings;
if (clockSkewMs !== 0) {
  const TrueDate = Date;
  const now = () => TrueDate.now() + clockSkewMs;
  globalThis.Date = new Proxy(TrueDate, {
    construct: (target, args) => new target(...(args.length === 0 ? [now()] : args)),
    get: (target, name) => (name === 'now' ? now : target[name]),
  });
  Object.defineProperty(performance, 'timeOrigin', { value: performance.timeOrigin + clockSkewMs });
}
