import type { ForewarmError } from '../../errors.js';
import { formatAddress, parseError, type ReplyAddress } from '../../leases/replies.js';
import { BatchedScript } from '../../redis/batched-script.js';
import type { Connection } from '../../redis/connection.js';
import { monotonicNow } from '../../redis/monotonic.js';
import { stateKey } from '../../redis/names.js';
import type { ReadTiming } from '../hit/entry-reads.js';

/** A key's entry and the state of its load, at one instant. */
export interface Poll extends ReadTiming {
  readonly entry: Buffer | null;
  /** A load is running, and the reader is now signed up for its result. */
  readonly leased: boolean;
  /** The longest wait for this key that has run out since it last loaded, in any reader. */
  readonly overdueMs: number;
  /** The key's last failure, while its backoff lasts. */
  readonly backoff: ForewarmError | undefined;
}

type Text = Buffer | null;

/** Reads keys again that readers wait for. Most misses are answered before they need this. */
export class Polls {
  private readonly script: BatchedScript<[number, Text, number, number, Text, Text]>;

  constructor(connection: Connection) {
    this.script = new BatchedScript(connection, 'poll', true);
  }

  /** `ranOutMs` is a wait for this key that has just run out, or 0. */
  async poll(entryKey: string, replyTo: ReplyAddress, ranOutMs: number): Promise<Poll> {
    const begunAt = monotonicNow();
    const [now, entry, leased, overdueMs, error, cause] = await this.script.add({
      keys: [entryKey, stateKey(entryKey)],
      args: [formatAddress(replyTo), ranOutMs],
    });
    const backoff = error === null ? undefined : parseError(error.toString(), cause?.toString());
    return { begunAt, now, offset: now + 1 - begunAt, entry, leased: leased === 1, overdueMs, backoff };
  }
}
