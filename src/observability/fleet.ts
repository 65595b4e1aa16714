import type { Connection } from '../redis/connection.js';
import type { Names } from '../redis/names.js';
import { runScript } from '../redis/scripts.js';

const ALIVE_MS = 5000;
const FORMAT = 1;

/** A little less than the second between maintenance, so that the same worker's next turn is not missed. */
const TURN_MS = 900;

export interface ServedKey {
  readonly pattern: string;
  readonly version: number;
  readonly origin: string;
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

  async announce(worker: WorkerRecord): Promise<void> {
    await runScript(this.connection, 'announce', { keys: [this.key], args: [ALIVE_MS, member(worker)] });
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

  async serves({ pattern, version, origin, scheduled }: Need): Promise<boolean> {
    const fits = (served: ServedKey): boolean =>
      served.pattern === pattern &&
      served.version === version &&
      (scheduled ? served.schedule !== undefined : served.origin === origin);
    return (await this.workers()).some(({ handlers }) => handlers.some(fits));
  }

  /** For a chore that one worker should do each second: whether that is this one, now. */
  async takeTurn(chore: string): Promise<boolean> {
    return (
      (await this.connection.run((client) => client.set(this.names.turn(chore), 1, 'PX', TURN_MS, 'NX'))) !==
      null
    );
  }
}

function member(worker: WorkerRecord): string {
  return JSON.stringify({ v: FORMAT, ...worker });
}
