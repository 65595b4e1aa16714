import type { Definition } from '../core/key.js';

/**
 * Every Redis key and channel name. Braces are Cluster hash tags: all that belongs to one cache key,
 * in every version, shares a slot, and so does all that belongs to one queue.
 */
export class Names {
  readonly prefix: string;
  /** BullMQ's prefix. */
  readonly queues: string;
  readonly workers: string;

  constructor(prefix: string) {
    this.prefix = prefix;
    this.queues = `${prefix}:q`;
    this.workers = `${prefix}:workers`;
  }

  /** Makes the function from `product:42` to `forewarm:{product:42}Xk3p9a:1`. */
  entries({ syntax, version }: Definition): (name: string) => string {
    const before = `${this.prefix}:{`;
    const after = `}${syntax.fingerprint}:${version}`;
    return (name) => before + name + after;
  }

  wakeChannel(readerId: string): string {
    return `${this.prefix}:wake:${readerId}`;
  }
}

export function stateKey(entryKey: string): string {
  return `${entryKey}:s`;
}

export function queueName(origin: string): string {
  return `{${origin}}`;
}
