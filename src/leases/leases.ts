import { unstamped } from '../entries/header.js';
import type { PendingEntry } from '../entries/pending-entry.js';
import type { ForewarmError } from '../errors.js';
import { BatchedScript } from '../redis/batched-script.js';
import { type Connection, isOutOfMemory } from '../redis/connection.js';
import { stateKey, writeFenceKey } from '../redis/names.js';
import { formatCause, formatError, parseError } from './replies.js';

/** As in lua/lib/state.lua. */
export const LEASE_MS = 5000;

export interface LeaseRef {
  readonly entryKey: string;
  readonly token: string;
  /** The readers that asked for the load, as a key's state lists them; false if none did. */
  readonly readers: string | false;
}

export interface ClaimRequest extends LeaseRef {
  /** The write time of the entry that the requester saw. */
  readonly seen: number;
  readonly evenIfFresh: boolean;
}

export interface Grant {
  /** On the clock of the key's Redis. */
  readonly now: number;
  readonly invalidated: boolean;
  /** Another worker's lease had lapsed. */
  readonly takenOver: boolean;
  readonly deaths: number;
}

/** An error is that of a key which the claim has quarantined. */
export type Denial = 'fresh' | 'busy' | 'backoff' | ForewarmError;

export interface Commit {
  readonly lease: LeaseRef;
  readonly pending: PendingEntry;
  /** Redis time. An entry that comes later goes to the readers alone. */
  readonly storeBy: number | undefined;
  /** Newer code serves the key too, and a fresh entry must stay. */
  readonly superseded: boolean;
}

export interface Failure {
  readonly error: ForewarmError;
  readonly backoff: { readonly min: number; readonly max: number };
  readonly tagsInvalidated: boolean;
}

export interface LeaseEnd {
  readonly outcome: 'stored' | 'discarded' | 'failed' | 'lost';
  /** A refresh was asked for during the load, and still has to happen. */
  readonly again: boolean;
}

/** Whether a key's last error, with or without its code, is that it kills its workers. */
export function isQuarantine(error: string | undefined): boolean {
  return error?.replace(/^LOAD_FAILED /, '').startsWith('The key is quarantined') ?? false;
}

type EndReply = LeaseEnd['outcome'] | [LeaseEnd['outcome'], 'again'];

/** The state changes of a load. Each is fenced by the lease's token. lua/lib/state.lua describes the state. */
export class Leases {
  private readonly connection: Connection;
  private readonly claims: BatchedScript<string | number | [number, number, number, number]>;
  private readonly ends: Record<'commit' | 'commitUnstored' | 'fail', BatchedScript<EndReply>>;
  private readonly changes: Record<'renew' | 'release' | 'extendTakeover', BatchedScript<number>>;

  constructor(connection: Connection) {
    this.connection = connection;
    this.claims = new BatchedScript(connection, 'claim');
    this.ends = {
      commit: new BatchedScript(connection, 'commit'),
      commitUnstored: new BatchedScript(connection, 'commitUnstored'),
      fail: new BatchedScript(connection, 'fail'),
    };
    this.changes = {
      renew: new BatchedScript(connection, 'renew'),
      release: new BatchedScript(connection, 'release'),
      extendTakeover: new BatchedScript(connection, 'extendTakeover'),
    };
  }

  async claim(requests: readonly ClaimRequest[]): Promise<(Grant | Denial)[]> {
    const replies = await this.claims.addAll(
      requests.map(({ entryKey, token, seen, evenIfFresh, readers }) => ({
        keys: [entryKey, stateKey(entryKey), writeFenceKey(entryKey)],
        args: [token, seen, evenIfFresh, readers],
      })),
    );
    return replies.map((reply) => {
      if (typeof reply === 'string')
        return isQuarantine(reply) ? parseError(reply, undefined) : (reply as Denial);
      if (typeof reply === 'number') return { now: reply, invalidated: false, takenOver: false, deaths: 0 };
      const [now, invalidated, takenOver, deaths] = reply;
      return { now, invalidated: invalidated === 1, takenOver: takenOver === 1, deaths };
    });
  }

  /** False if the lease is lost. `isolated`, if given, records whether the key is now loaded alone, as a suspect. */
  async renew({ entryKey, token }: LeaseRef, isolated?: boolean): Promise<boolean> {
    const args = [token, isolated ?? 'unchanged'];
    return (await this.changes.renew.add({ keys: [stateKey(entryKey)], args })) === 1;
  }

  commit({ lease: { entryKey, token, readers }, pending, storeBy, superseded }: Commit): Promise<LeaseEnd> {
    const { flags, rest } = unstamped(pending.entry);
    const item = {
      keys: [entryKey, stateKey(entryKey)],
      args: [token, `${pending.keepMs}`, storeBy ?? false, flags, superseded, readers],
      bytes: rest,
    };
    return this.ends.commit.add(item).then(endOf, (error) => {
      if (!isOutOfMemory(error)) throw error;
      return this.ends.commitUnstored.add(item).then(endOf);
    });
  }

  async fail({ entryKey, token }: LeaseRef, { error, backoff, tagsInvalidated }: Failure): Promise<LeaseEnd> {
    const args = [
      token,
      formatError(error),
      formatCause(error),
      backoff.min,
      backoff.max,
      Math.random(),
      tagsInvalidated,
    ];
    return endOf(await this.ends.fail.add({ keys: [entryKey, stateKey(entryKey)], args }));
  }

  release({ entryKey, token }: LeaseRef): Promise<unknown> {
    return this.changes.release.add({ keys: [entryKey, stateKey(entryKey)], args: [token] });
  }

  /** For a lease that was lost though its worker lived: the new holder gets `ms` without renewing. */
  extendTakeover({ entryKey }: LeaseRef, ms: number): Promise<unknown> {
    return this.changes.extendTakeover.add({ keys: [stateKey(entryKey)], args: [Math.ceil(ms)] });
  }

  async entry(entryKey: string): Promise<Buffer | null> {
    return (await this.connection.run((client) => client.mgetBuffer(entryKey)))[0] ?? null;
  }
}

function endOf(reply: EndReply): LeaseEnd {
  return typeof reply === 'string' ? { outcome: reply, again: false } : { outcome: reply[0], again: true };
}
