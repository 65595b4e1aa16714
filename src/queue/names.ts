import { type Names, queueName } from '../redis/names.js';

/** What Forewarm keeps beside an origin's BullMQ queue, in the same Cluster slot. */
export interface OriginKeys {
  /** Its pause, and the processes that load from it: see lua/lib/limits.lua. */
  readonly limits: string;
  /** The times of the last calls under its rate limit. */
  readonly calls: string;
  readonly adaptiveLimit: string;
  readonly slowdowns: string;
}

export function originKey({ prefix }: Names, origin: string, part: string): string {
  return `${prefix}:o:${queueName(origin)}:${part}`;
}

export function originKeys(names: Names, origin: string): OriginKeys {
  const key = (part: string): string => originKey(names, origin, part);
  return {
    limits: key('limits'),
    calls: key('calls'),
    adaptiveLimit: key('adaptive'),
    slowdowns: key('slowdowns'),
  };
}

/** A worker's own channel, or with the id `all` the one that every worker listens to. */
export function workerChannel({ prefix }: Names, id: string): string {
  return `${prefix}:worker:${id}`;
}

/** Where a reader's misses are answered. lua/lib/state.lua spells it too. */
export function readerChannel({ prefix }: Names, id: string): string {
  return `${prefix}:reader:${id}`;
}

/** Where workers say that they have started or stopped. */
export function fleetChannel({ prefix }: Names): string {
  return `${prefix}:fleet`;
}
