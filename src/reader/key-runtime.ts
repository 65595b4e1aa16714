import type { Definition } from '../keys/key.js';
import type { Counters } from '../observability/counters.js';
import type { Reporter } from '../observability/reporter.js';
import type { Loader } from '../origins/handler.js';
import type { EntryReads } from './hit/entry-reads.js';
import type { Traffic } from './hit/traffic.js';
import type { LocalCache } from './local/local-cache.js';
import type { Fallback } from './miss/fallback.js';
import type { Waiters } from './miss/waiters.js';
import type { RefreshRequests } from './refresh-requests.js';

/** The parts of a reader that a read may need. */
export interface Services {
  readonly reads: EntryReads;
  readonly refreshes: RefreshRequests;
  readonly waiters: Waiters;
  readonly reporter: Reporter;
}

/** One key definition as one reader uses it. */
export interface KeyRuntime extends Services {
  readonly definition: Definition;
  readonly entryKeyOf: (name: string) => string;
  /** About the size of its largest recent entries, or 0 until the first read has been answered. */
  entryBytes: number;
  readonly counters: Counters;
  readonly traffic: Traffic;
  readonly fallback:
    | { readonly handler: Loader; readonly loads: Fallback; readonly spareMs: number }
    | undefined;
  readonly local: LocalCache | undefined;
}
