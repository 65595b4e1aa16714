import type { Batcher } from '../core/batcher.js';
import type { Draft } from '../core/draft.js';
import type { ForewarmError } from '../core/errors.js';
import type { SkipCause } from '../core/events.js';
import type { Link } from './link.js';
import { markKey, stateKey } from './names.js';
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
  readonly invalidated: boolean;
}

export interface Ending {
  readonly outcome: 'stored' | 'discarded' | 'failed' | 'lost';
  readonly again: boolean;
}

type EndingReply = [Ending['outcome'], number];

export interface Backoff {
  readonly min: number;
  readonly max: number;
}

/** The state changes of a load. Each is fenced by the lease's token. */
export class Leases {
  private readonly link: Link;
  private readonly claims: Batcher<ScriptCall, [Claim['verdict'], number, number]>;
  private readonly renewals: Batcher<ScriptCall, number>;
  private readonly commits: Batcher<ScriptCall, EndingReply>;
  private readonly failures: Batcher<ScriptCall, EndingReply>;
  private readonly releases: Batcher<ScriptCall, number>;

  constructor(link: Link) {
    this.link = link;
    this.claims = batchedScript(link, 'claim');
    this.renewals = batchedScript(link, 'renew');
    this.commits = batchedScript(link, 'commit');
    this.failures = batchedScript(link, 'fail');
    this.releases = batchedScript(link, 'release');
  }

  async claim(
    { entryKey, token }: Lease,
    seen: number,
    onlyIfWanted: boolean,
    epoch: number,
  ): Promise<Claim> {
    const [verdict, now, invalidated] = await this.claims.add({
      keys: [entryKey, stateKey(entryKey), markKey(entryKey)],
      args: [token, LEASE_MS, RECORD_MS, seen, onlyIfWanted ? 1 : 0, epoch],
    });
    return { verdict, now, invalidated: invalidated === 1 };
  }

  async renew({ entryKey, token }: Lease): Promise<boolean> {
    return (
      (await this.renewals.add({ keys: [stateKey(entryKey)], args: [token, LEASE_MS, RECORD_MS] })) === 1
    );
  }

  /** An entry that is not to be kept, or comes after `storeBy` (Redis time), goes to the waiters alone. */
  commit({ entryKey, token }: Lease, { entry, keepMs }: Draft, storeBy: number | undefined): Promise<Ending> {
    const args = [token, entry, keepMs, storeBy ?? ''];
    return this.commits.add({ keys: [entryKey, stateKey(entryKey)], args }).then(ending);
  }

  fail({ entryKey, token }: Lease, error: ForewarmError, { min, max }: Backoff): Promise<Ending> {
    const args = [token, `${error.code} ${error.message}`, min, max, Math.random()];
    return this.failures.add({ keys: [entryKey, stateKey(entryKey)], args }).then(ending);
  }

  async release({ entryKey, token }: Lease): Promise<void> {
    await this.releases.add({ keys: [stateKey(entryKey)], args: [token] });
  }

  async entry(entryKey: string): Promise<Buffer | null> {
    return (await this.link.run((client) => client.mgetBuffer(entryKey)))[0] ?? null;
  }
}

function ending([outcome, again]: EndingReply): Ending {
  return { outcome, again: again === 1 };
}
