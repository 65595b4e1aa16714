import { createBirpc } from 'birpc';
import type { Coordinator } from './children.js';
import type { Load } from './contender.js';

/** The child's half of `startChild`: offers `api` to the coordinator, and returns the way to the origin. */
export function serve(api: object): Load {
  process.once('disconnect', () => process.exit());
  const coordinator = createBirpc<Coordinator, object>(api, {
    post: (message) => process.send?.(message),
    on: (receive) => process.on('message', receive),
    timeout: -1,
  });
  // Any first message says that this process is listening. This one is a reply that nobody awaits.
  process.send?.({ t: 's' });
  return (id) => coordinator.load(id);
}
