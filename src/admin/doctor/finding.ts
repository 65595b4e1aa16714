import type { KeyRef } from '../keys/key-state.js';

export interface Finding {
  /** A `problem` breaks reads or guarantees. `advice` would make things better. */
  readonly level: 'ok' | 'advice' | 'problem';
  /** A stable name, for scripts. */
  readonly check: string;
  /** A server, an origin or a pattern. */
  readonly subject: string;
  readonly message: string;
  readonly cure?: string;
  /** The key to look at first. */
  readonly key?: KeyRef | undefined;
  /** Where the subject is an origin. */
  readonly origin?: string;
}

export type Verdict = Omit<Finding, 'subject'>;
