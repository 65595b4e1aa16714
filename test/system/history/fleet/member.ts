import { constants, setPriority } from 'node:os';
import type { ReaderOptions } from 'forewarm';
import { serve } from '../../../../bench/harness/serve.js';
import { startCalls } from './calls.js';
import { cutOff } from './cut-off.js';
import { Journal, type Page } from './journal.js';
import { startLoads } from './loads.js';

/** It is sent to other processes, so it holds URLs or ioredis options, not clients. */
export type Connection = Pick<ReaderOptions, 'redis' | 'queueRedis' | 'prefix'>;

/** A holder is a reader that reads only keys with local copies. */
export type Role = 'reader' | 'holder' | 'writer' | 'worker';

export interface Part {
  readonly name: string;
  readonly role: Role;
  readonly seed: number;
  readonly connection: Connection;
  /** Callers pause between calls, which leaves time on the machine for faults to heal in. */
  readonly paced: boolean;
  /** The path of a worker's black box. */
  readonly blackBox: string;
}

export interface Stage extends Part {
  readonly journal: Journal;
}

export interface Member {
  /** Resolves with the process id. */
  start(part: Part): Promise<number>;
  turnPage(): Page;
  /** Keeps it from every Redis for that long, while it runs on. */
  cutOff(ms: number): Promise<void>;
  /** Resolves once what it has begun is recorded. */
  finish(): Promise<void>;
}

// A wait for a core is measured here and not in Redis, so Redis goes first.
setPriority(constants.priority.PRIORITY_LOW);

const journal = new Journal();
let finish: () => Promise<void>;

serve({
  async start(part) {
    const stage = { ...part, journal };
    finish = part.role === 'worker' ? await startLoads(stage) : startCalls(stage);
    return process.pid;
  },
  turnPage: () => journal.turnPage(),
  cutOff,
  finish: () => finish(),
} satisfies Member);
