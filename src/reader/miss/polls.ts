import { randomBytes } from 'node:crypto';
import { stampOf } from '../../entries/header.js';
import type { ErrorCode } from '../../errors.js';
import type { Reporter } from '../../observability/reporter.js';
import { BatchedScript } from '../../redis/batched-script.js';
import type { Connection } from '../../redis/connection.js';
import { type Names, stateKey } from '../../redis/names.js';
import type { ReadTiming } from '../hit/entry-reads.js';

/** A key's entry and the state of its load, at one instant. */
export interface Poll extends ReadTiming {
  readonly entry: Buffer | null;
  /** The token of the load that is running, or that a dead worker left. */
  readonly token: string | undefined;
  readonly leased: boolean;
  /** The token of the last load that ended without storing: `parked` or `failure` is its result. */
  readonly settled: string | undefined;
  readonly parked: Buffer | null;
  readonly failure: { readonly code: ErrorCode; readonly message: string } | undefined;
  readonly backingOff: boolean;
  /** False where the entry is new. A reader that cannot serve it must look again to be woken. */
  readonly signedUp: boolean;
}

const HEARTBEAT_MS = 5000;

type Text = Buffer | null;
type Reply = [number, Text, Text, number, Text, Text, Text, number, number];

export interface WakeListener {
  wake(entryKey: string): void;
  /** Messages may have been missed. */
  wakeAll(): void;
}

/** Looks at keys that readers wait for, and hears when their loads end. */
export class Polls {
  private readonly channel: string;
  private readonly script: BatchedScript<Reply>;

  constructor(connection: Connection, names: Names) {
    this.channel = names.wakeChannel(randomBytes(9).toString('base64url'));
    this.script = new BatchedScript(connection, 'poll', true);
  }

  /** One channel per reader: a commit wakes those who wait for it and nobody else. */
  listen(subscriber: Connection, listener: WakeListener, reporter: Reporter): void {
    const { client } = subscriber;
    const subscribe = (then: () => void): void => {
      if (!subscriber.ready) return;
      client
        .subscribe(this.channel)
        .then(then, (error) => subscriber.ready && reporter.failed('subscribing to wake-ups', error));
    };
    client.on('message', (_channel, entryKey) => listener.wake(entryKey));
    client.on('ready', () => subscribe(() => listener.wakeAll()));
    // A connection that only listens would never notice that its packets are being dropped.
    const heartbeat = setInterval(subscribe, HEARTBEAT_MS, () => {}).unref();
    client.once('end', () => clearInterval(heartbeat));
  }

  /** `previous` is this reader's last look at the key, so that a parked result travels only once. */
  async poll(entryKey: string, previous: Poll | undefined): Promise<Poll> {
    const begunAt = performance.now();
    const [now, entry, token, leased, settled, parked, error, backingOff, signedUp] = await this.script.add({
      keys: [entryKey, stateKey(entryKey)],
      args: [
        this.channel,
        previous === undefined ? '*' : (previous.settled ?? ''),
        stampOf(previous?.entry ?? null),
      ],
    });
    const failure = error?.toString();
    const space = failure?.indexOf(' ') ?? 0;
    return {
      begunAt,
      now,
      offset: now + 1 - begunAt,
      entry,
      token: token?.toString(),
      leased: leased === 1,
      settled: settled?.toString(),
      parked,
      failure: failure
        ? { code: failure.slice(0, space) as ErrorCode, message: failure.slice(space + 1) }
        : undefined,
      backingOff: backingOff === 1,
      signedUp: signedUp === 1,
    };
  }
}
