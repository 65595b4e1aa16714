import type { ForewarmError } from '../errors.js';
import type { Losable } from '../leases/lease-renewer.js';
import type { LoadOutcome, SkipCause } from '../observability/events.js';
import type { Loader } from './handler.js';
import type { InputSource } from './inputs/call-inputs.js';
import type { LoadRequest } from './load-request.js';
import type { KeyToLoad, LoadResult } from './origin-call.js';

/** The sole right to load a key, from its claim until it is committed or released. */
export interface Lease extends KeyToLoad, Losable {
  readonly request: LoadRequest;
  readonly queueMs: number;
  /** How many processes in a row have died while they held this key. */
  readonly deaths: number;
}

/** Why a key gets no lease. A key that has just been quarantined comes with the error that its readers get. */
export interface Skip {
  readonly skipped: SkipCause;
  readonly quarantine?: ForewarmError;
}

/** Where a dispatcher's loads are recorded: Redis, or this process's memory. Results are in the order given. */
export interface LoadStore<Held extends Lease = Lease> {
  claim(handler: Loader, requests: readonly LoadRequest[]): Promise<(Held | Skip)[]>;
  /** Stores each value or failure, and ends its lease. */
  commit(handler: Loader, leases: Held[], results: LoadResult[], loadMs: number): Promise<LoadOutcome[]>;
  /** Where a call for these keys, which were claimed together, reads its inputs. */
  inputsOf(leases: Held[]): InputSource;
  /** Ends leases without a result. */
  release(leases: Held[]): Promise<unknown>;
  /** Records whether a suspect runs alone now, and so takes the blame if this process dies. */
  markIsolated?(lease: Held, isolated: boolean): Promise<unknown>;
}
