import type { Batcher } from '../core/batcher.js';
import type { ForewarmError } from '../core/errors.js';
import type { SkipCause } from '../core/events.js';
import type { Link } from './link.js';
import { stateKey } from './names.js';
import { batchedScript, type ScriptCall } from './scripts.js';

export const LEASE_MS = 5000;
/** A lapsed lease stays on record, so that a worker whose event loop was blocked can still commit. */
const RECORD_MS = 60_000;

export interface Lease {
  readonly entryKey: string;
  readonly token: string;
}

export interface Claim {
  readonly verdict: 'granted' | SkipCause;
  readonly now: number;
}

export interface Backoff {
  readonly min: number;
  readonly max: number;
}

/** The state changes of a load. Each is fenced by the lease's token. */
export class Leases {
  private readonly link: Link;
  private readonly claims: Batcher<ScriptCall, [Claim['verdict'], number]>;
  private readonly renewals: Batcher<ScriptCall, number>;
  private readonly commits: Batcher<ScriptCall, 'stored' | 'parked' | 'lost'>;
  private readonly failures: Batcher<ScriptCall, 'failed' | 'lost'>;
  private readonly releases: Batcher<ScriptCall, number>;

  constructor(link: Link) {
    this.link = link;
    this.claims = batchedScript(link, 'claim');
    this.renewals = batchedScript(link, 'renew');
    this.commits = batchedScript(link, 'commit');
    this.failures = batchedScript(link, 'fail');
    this.releases = batchedScript(link, 'release');
  }

  async claim({ entryKey, token }: Lease, seen: number, onlyIfWanted: boolean): Promise<Claim> {
    const [verdict, now] = await this.claims.add({
      keys: [entryKey, stateKey(entryKey)],
      args: [token, LEASE_MS, RECORD_MS, seen, onlyIfWanted ? 1 : 0],
    });
    return { verdict, now };
  }

  async renew({ entryKey, token }: Lease): Promise<boolean> {
    return (
      (await this.renewals.add({ keys: [stateKey(entryKey)], args: [token, LEASE_MS, RECORD_MS] })) === 1
    );
  }

  /** With `keepMs` 0 the entry is handed to the waiters, and not stored. */
  commit({ entryKey, token }: Lease, entry: Buffer, keepMs: number): Promise<'stored' | 'parked' | 'lost'> {
    return this.commits.add({ keys: [entryKey, stateKey(entryKey)], args: [token, entry, keepMs] });
  }

  fail({ entryKey, token }: Lease, error: ForewarmError, { min, max }: Backoff): Promise<'failed' | 'lost'> {
    return this.failures.add({
      keys: [entryKey, stateKey(entryKey)],
      args: [token, `${error.code} ${error.message}`, min, max, Math.random()],
    });
  }

  async release({ entryKey, token }: Lease): Promise<void> {
    await this.releases.add({ keys: [stateKey(entryKey)], args: [token] });
  }

  async entry(entryKey: string): Promise<Buffer | null> {
    return (await this.link.run((client) => client.mgetBuffer(entryKey)))[0] ?? null;
  }
}
