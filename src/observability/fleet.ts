import type { Connection } from '../redis/connection.js';
import type { Names } from '../redis/names.js';
import { runScript } from '../redis/scripts.js';

const ALIVE_MS = 5000;
const FORMAT = 2;

/** A little less than the second between rounds of maintenance, so that the same worker's next turn is not missed. */
const TURN_MS = 900;

export interface ServedKey {
  readonly pattern: string;
  readonly version: number;
  readonly origin: string;
  /** The origin's configured limit. */
  readonly concurrency?: number | undefined;
  /** The fingerprint of its value schema. A worker of 0.1.0 gives neither this nor `batchSize`. */
  readonly schema?: string;
  readonly batchSize?: number;
  readonly refreshAhead: boolean;
  readonly schedule?: { readonly cron: string; readonly tz: string } | undefined;
}

export interface WorkerRecord {
  readonly id: string;
  readonly host: string;
  readonly pid: number;
  /** On the clock of the queues' Redis. */
  readonly startedAt: number;
  readonly handlers: readonly ServedKey[];
}

/** The handler that a job needs. */
export interface Need {
  readonly pattern: string;
  readonly version: number;
  readonly origin?: string;
  readonly scheduled?: boolean;
}

/** The list of live workers, on the queues' Redis. */
export class Fleet {
  private readonly connection: Connection;
  private readonly key: string;
  private readonly names: Names;
  private recent: { readonly at: number; readonly workers: Promise<WorkerRecord[]> } | undefined;

  constructor(connection: Connection, names: Names) {
    this.connection = connection;
    this.key = names.workers;
    this.names = names;
  }

  /** Tells whether it was not listed before. */
  async announce(worker: WorkerRecord): Promise<boolean> {
    return (
      (await runScript(this.connection, 'announceWorker', {
        keys: [this.key],
        args: [ALIVE_MS, member(worker)],
      })) === 1
    );
  }

  async leave(worker: WorkerRecord): Promise<void> {
    await this.connection.run((client) => client.zrem(this.key, member(worker)));
  }

  /** Calls within a tenth of a second share an answer. */
  workers(): Promise<WorkerRecord[]> {
    const at = performance.now();
    if (this.recent === undefined || at - this.recent.at > 100) {
      const members = runScript<string[]>(this.connection, 'listAnnounced', { keys: [this.key], args: [] });
      this.recent = { at, workers: members.then((all) => all.map((text) => JSON.parse(text))) };
    }
    return this.recent.workers;
  }

  /** Makes the next call of `workers` ask Redis. */
  forget(): void {
    this.recent = undefined;
  }

  async serves({ pattern, version, origin, scheduled }: Need): Promise<boolean> {
    const fits = (served: ServedKey): boolean =>
      served.pattern === pattern &&
      served.version === version &&
      (scheduled ? served.schedule !== undefined : served.origin === origin);
    return (await this.workers()).some(({ handlers }) => handlers.some(fits));
  }

  /** For a task that one worker should do each second: whether that is this one, now. */
  async takeTurn(task: string): Promise<boolean> {
    return (
      (await this.connection.run((client) => client.set(this.names.turn(task), 1, 'PX', TURN_MS, 'NX'))) !==
      null
    );
  }
}

function member(worker: WorkerRecord): string {
  return JSON.stringify({ v: FORMAT, ...worker });
}
