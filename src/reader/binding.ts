import type { Counters } from '../core/counters.js';
import type { Definition } from '../core/key.js';
import type { Reporter } from '../core/reporter.js';
import type { Loader } from '../load/handler.js';
import type { EntryReads } from '../store/reads.js';
import type { Asks } from './asks.js';
import type { Fallback } from './fallback.js';
import type { LocalShelf } from './local-shelf.js';
import type { Traffic } from './traffic.js';
import type { Waiters } from './waiters.js';

/** The parts of a reader that a read may need. */
export interface Services {
  readonly reads: EntryReads;
  readonly asks: Asks;
  readonly waiters: Waiters;
  readonly reporter: Reporter;
}

/** One key definition as one reader uses it. */
export interface Binding extends Services {
  readonly definition: Definition;
  readonly entryKeyOf: (name: string) => string;
  /** About the size of its largest recent entries. */
  entryBytes: number;
  readonly counters: Counters;
  readonly traffic: Traffic;
  readonly fallback:
    | { readonly handler: Loader; readonly loads: Fallback; readonly spareMs: number }
    | undefined;
  readonly local: LocalShelf | undefined;
}
