import type { Link } from './link.js';
import type { Names } from './names.js';
import { runScript } from './scripts.js';

const ALIVE_MS = 5000;
const FORMAT = 1;

export interface WorkerRecord {
  readonly id: string;
  readonly host: string;
  readonly pid: number;
  readonly handlers: readonly {
    readonly pattern: string;
    readonly version: number;
    readonly origin: string;
  }[];
}

/** The list of live workers, on the queues' Redis. */
export class Fleet {
  private readonly link: Link;
  private readonly key: string;
  private recent: { readonly at: number; readonly workers: Promise<WorkerRecord[]> } | undefined;

  constructor(link: Link, names: Names) {
    this.link = link;
    this.key = names.workers;
  }

  async announce(worker: WorkerRecord): Promise<void> {
    await runScript(this.link, 'heartbeat', { keys: [this.key], args: [member(worker), ALIVE_MS] });
  }

  async leave(worker: WorkerRecord): Promise<void> {
    await this.link.run((client) => client.zrem(this.key, member(worker)));
  }

  /** Calls within a tenth of a second share an answer. */
  workers(): Promise<WorkerRecord[]> {
    const at = performance.now();
    if (this.recent === undefined || at - this.recent.at > 100) {
      const members = runScript<string[]>(this.link, 'workers', { keys: [this.key], args: [] });
      this.recent = { at, workers: members.then((all) => all.map((text) => JSON.parse(text))) };
    }
    return this.recent.workers;
  }

  async serves(pattern: string, version: number): Promise<boolean> {
    return (await this.workers()).some(({ handlers }) =>
      handlers.some((handler) => handler.pattern === pattern && handler.version === version),
    );
  }
}

function member(worker: WorkerRecord): string {
  return JSON.stringify({ v: FORMAT, ...worker });
}
