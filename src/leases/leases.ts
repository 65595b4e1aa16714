import { unstamped } from '../entries/header.js';
import type { PendingEntry } from '../entries/pending-entry.js';
import type { ForewarmError } from '../errors.js';
import type { SkipCause } from '../observability/events.js';
import { BatchedScript } from '../redis/batched-script.js';
import type { Connection } from '../redis/connection.js';
import { stateKey, writeFenceKey } from '../redis/names.js';

export interface Lease {
  readonly entryKey: string;
  readonly token: string;
}

export interface Wanted extends Lease {
  /** The stamp of the entry that the asker saw. */
  readonly seen: number;
  readonly onlyIfWanted: boolean;
}

export interface Claim {
  readonly verdict: 'granted' | SkipCause;
  /** On the clock of the key's Redis. */
  readonly now: number;
  readonly invalidated: boolean;
  /** Another worker's lease had lapsed. */
  readonly takenOver: boolean;
}

export interface Commit {
  readonly lease: Lease;
  readonly draft: PendingEntry;
  /** Redis time. An entry that comes later, or is not to be kept, goes to the waiters alone. */
  storeBy: number | undefined;
}

export interface Ending {
  readonly outcome: 'stored' | 'discarded' | 'failed' | 'lost';
  /** A refresh was asked for during the load, and still has to happen. */
  readonly again: boolean;
}

export interface Backoff {
  readonly min: number;
  readonly max: number;
}

// The scripts answer in single numbers, which cost both sides a fraction of nested replies.
const VERDICTS = [
  'granted',
  'granted',
  'fresh',
  'busy',
  'backoff',
  'unwanted',
  'granted',
  'granted',
] as const;
const OUTCOMES = ['stored', 'discarded', 'failed', 'lost'] as const;
const ENDINGS: readonly Ending[] = OUTCOMES.flatMap((outcome) =>
  [false, true].map((again) => ({ outcome, again })),
);

/** The state changes of a load. Each is fenced by the lease's token. */
export class Leases {
  private readonly connection: Connection;
  private readonly scripts: Record<'claim' | 'renew' | 'commit' | 'fail' | 'release', BatchedScript<number>>;

  constructor(connection: Connection) {
    this.connection = connection;
    this.scripts = {
      claim: new BatchedScript(connection, 'claim'),
      renew: new BatchedScript(connection, 'renew'),
      commit: new BatchedScript(connection, 'commit'),
      fail: new BatchedScript(connection, 'fail'),
      release: new BatchedScript(connection, 'release'),
    };
  }

  async claim(wanted: readonly Wanted[]): Promise<Claim[]> {
    const replies = await this.scripts.claim.addAll(
      wanted.map(({ entryKey, token, seen, onlyIfWanted }) => ({
        keys: [entryKey, stateKey(entryKey), writeFenceKey(entryKey)],
        args: [token, seen, onlyIfWanted],
      })),
    );
    return replies.map((reply) => ({
      verdict: VERDICTS[reply % 8] as Claim['verdict'],
      now: Math.floor(reply / 8),
      invalidated: reply % 8 === 1 || reply % 8 === 7,
      takenOver: reply % 8 >= 6,
    }));
  }

  async renew({ entryKey, token }: Lease): Promise<boolean> {
    return (await this.scripts.renew.add({ keys: [stateKey(entryKey)], args: [token] })) === 1;
  }

  async commit(commits: readonly Commit[]): Promise<Ending[]> {
    const replies = await this.scripts.commit.addAll(
      commits.map(({ lease: { entryKey, token }, draft, storeBy }) => {
        const { flags, rest } = unstamped(draft.entry);
        return {
          keys: [entryKey, stateKey(entryKey)],
          args: [token, `${draft.keepMs}`, storeBy ?? false, flags],
          bytes: rest,
        };
      }),
    );
    return replies.map((reply) => ENDINGS[reply] as Ending);
  }

  async fail({ entryKey, token }: Lease, error: ForewarmError, { min, max }: Backoff): Promise<Ending> {
    const args = [token, `${error.code} ${error.message.toWellFormed()}`, min, max, Math.random()];
    return ENDINGS[await this.scripts.fail.add({ keys: [entryKey, stateKey(entryKey)], args })] as Ending;
  }

  async release({ entryKey, token }: Lease): Promise<void> {
    await this.scripts.release.add({ keys: [stateKey(entryKey)], args: [token] });
  }

  async entry(entryKey: string): Promise<Buffer | null> {
    return (await this.connection.run((client) => client.mgetBuffer(entryKey)))[0] ?? null;
  }
}
