import type { Connection } from '../redis/connection.js';
import type { Names } from '../redis/names.js';
import { fleetChannel, workerChannel } from './names.js';

/** One key that a reader waits for. Its times are relative, since two hosts share no clock. */
export interface Miss {
  readonly key: string;
  /** From `Naming.pack`. */
  readonly params: string;
  /** The write time of the entry that the reader saw, or 0. */
  readonly seen: number;
  /** The number of this request, which its reply repeats. */
  readonly number: number;
  readonly waitedMs: number;
  readonly leftMs: number;
  /** Set where the reader is a handler: how many loads wait, one for the next, for this key. */
  readonly depth?: number | undefined;
  readonly trace?: string | undefined;
}

export interface MissNotice {
  readonly kind: 'misses';
  readonly reader: string;
  /** The key definition's. */
  readonly id: string;
  /** Another worker has these requests queued. This one takes them only if it can begin at once. */
  readonly hedge: boolean;
  readonly misses: Miss[];
}

/** What workers are told by pub/sub. Any of it may be lost: whoever needs it says it again, or is polled. */
export type Notice =
  | MissNotice
  /** `jobs`: the origin's queue has some. `limits`: its pause, its limit or its permits have changed. */
  | { readonly kind: 'jobs' | 'limits'; readonly origin: string };

/** Sends notices to workers, through the cache's Redis. */
export class Notices {
  private readonly connection: Connection;
  private readonly names: Names;

  constructor(connection: Connection, names: Names) {
    this.connection = connection;
    this.names = names;
  }

  /** Gives how many subscribers of the server that took it have been sent it. */
  to(worker: string, notice: Notice): Promise<number> {
    return this.publish(workerChannel(this.names, worker), JSON.stringify(notice));
  }

  toAll(notice: Notice): Promise<number> {
    return this.to('all', notice);
  }

  /** Tells readers and workers that a worker has started or stopped. */
  fleetChanged(): Promise<number> {
    return this.publish(fleetChannel(this.names), '');
  }

  publish(channel: string, message: string): Promise<number> {
    return this.connection.run((client) => client.publish(channel, message));
  }
}
