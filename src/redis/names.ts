import type { Definition } from '../keys/key.js';
import { fingerprintOf } from '../keys/pattern.js';

/** The queue of the schedules' ticks. No origin can have this name. */
export const SCHEDULES = 'forewarm.schedules';

/**
 * Every Redis key and channel name. Braces are Cluster hash tags: all that belongs to one cache key,
 * in every version, shares a slot, and so does all that belongs to one queue.
 */
export class Names {
  readonly prefix: string;
  /** BullMQ's prefix. */
  readonly queues: string;
  readonly workers: string;
  readonly knownKeys: string;
  /** For finding out whether channels may be used. */
  readonly probeChannel: string;
  /** The tag index, in the order of lua/lib/tags.lua. It shares one slot, so it is checked and lost as a whole. */
  readonly tags: readonly string[];
  /** Beside the entries: the epoch that all tagged entries are known to belong to. */
  readonly settledEpoch: string;
  /** Beside the entries: the pattern registry. */
  readonly patterns: string;
  /** Beside the entries: who holds local copies, and their log, in the order of lua/lib/holders.lua. */
  readonly holders: readonly string[];
  /** Where holders hear which copies to drop. */
  readonly copiesChannel: string;

  constructor(prefix: string) {
    this.prefix = prefix;
    this.holders = ['registry', 'log'].map((part) => `${prefix}:l:{copies}:${part}`);
    this.copiesChannel = `${prefix}:copies`;
    this.queues = `${prefix}:q`;
    this.workers = `${prefix}:workers`;
    this.knownKeys = `${prefix}:keys`;
    this.probeChannel = `${prefix}:probe`;
    this.tags = ['meta', 'members', 'expiry', 'stamps', 'sweeps', 'inputs'].map(
      (part) => `${prefix}:t:{tags}:${part}`,
    );
    this.settledEpoch = `${prefix}:epoch`;
    this.patterns = `${prefix}:patterns`;
  }

  /** Makes the function from `product:42` to `forewarm:{product:42}Xk3p9a:1`. */
  entries({
    syntax,
    version,
  }: {
    syntax: { fingerprint: string };
    version: number;
  }): (name: string) => string {
    const before = `${this.prefix}:{`;
    const after = `}${syntax.fingerprint}:${version}`;
    return (name) => before + name + after;
  }

  entry(pattern: string, version: number, name: string): string {
    return this.entries({ syntax: { fingerprint: fingerprintOf(pattern) }, version })(name);
  }

  ownsEntry(key: string): boolean {
    return key.startsWith(`${this.prefix}:{`) && isEntryKey(key);
  }

  /** A glob for the entries, states and marks of one pattern, or of all. It holds no text of the pattern's. */
  everyKey(definition?: Definition): string {
    return `${this.prefix}:{*}${definition?.syntax.fingerprint ?? '??????'}:*`;
  }

  /** Its ranks and its details. */
  ranking(slug: string, ranking: string): string[] {
    const ranks = `${this.prefix}:b:{${slug}}:${ranking}`;
    return [ranks, `${ranks}:details`];
  }

  /** For one key definition, or `all`. */
  statistics(slug: string): string {
    return `${this.prefix}:s:{statistics}:${slug}`;
  }

  /** Where holders acknowledge one writer's notices. */
  ackChannel(writer: string): string {
    return `${this.copiesChannel}:${writer}`;
  }

  turn(task: string): string {
    return `${this.prefix}:turn:${task}`;
  }
}

export function stateKey(entryKey: string): string {
  return `${entryKey}:s`;
}

export function writeFenceKey(entryKey: string): string {
  return `${entryKey.slice(0, entryKey.lastIndexOf(':'))}:x`;
}

export function isEntryKey(key: string): boolean {
  return /\}[\w-]{6}:\d+$/.test(key);
}

/** The reverse of `Names.entries`. */
export function parseEntryKey(entryKey: string): { name: string; slug: string } {
  const end = entryKey.lastIndexOf('}');
  return {
    name: entryKey.slice(entryKey.indexOf('{') + 1, end),
    slug: entryKey.slice(end + 1).replace(':', '.'),
  };
}

/** The write fence; the entries of the version before, this one and the one after; then their states. */
export function versionKeys(entryKey: string): string[] {
  const colon = entryKey.lastIndexOf(':') + 1;
  const base = entryKey.slice(0, colon);
  const version = Number(entryKey.slice(colon));
  const before = base + (version - 1);
  const after = base + (version + 1);
  return [
    writeFenceKey(entryKey),
    before,
    entryKey,
    after,
    stateKey(before),
    stateKey(entryKey),
    stateKey(after),
  ];
}

export function queueName(origin: string): string {
  return `{${origin}}`;
}
