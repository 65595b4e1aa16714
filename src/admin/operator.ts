import { z } from 'zod';
import type { Definition } from '../core/key.js';
import { parseOptions } from '../core/options.js';
import { Reporter } from '../core/reporter.js';
import { Queues } from '../queue/queues.js';
import type { Reader } from '../reader/interface.js';
import { createReader } from '../reader/reader.js';
import { Boards } from '../store/boards.js';
import { Connections } from '../store/connections.js';
import { Fleet } from '../store/fleet.js';
import { Inspection } from '../store/inspection.js';
import { type ConnectionOptions, connectionOptions } from '../store/settings.js';
import { Statistics } from '../store/statistics.js';

/** What the CLI and the HTTP server look at a fleet through. The questions are functions of it, beside this file. */
export class Operator {
  /** The keys that can be read and changed. Looking at the fleet needs none. */
  readonly definitions: readonly Definition[];
  readonly connections: Connections;
  readonly queues: Queues;
  readonly fleet: Fleet;
  readonly boards: Boards;
  readonly statistics: Statistics;
  readonly inspection: Inspection;
  private readonly options: ConnectionOptions;
  private opened: Reader | undefined;

  constructor(options: ConnectionOptions, definitions: readonly Definition[] = []) {
    const settings = parseOptions('The connection', z.strictObject(connectionOptions), options);
    this.options = options;
    this.definitions = definitions;
    this.connections = new Connections(settings, new Reporter(settings));
    const { names, cache, queue } = this.connections;
    this.queues = new Queues(queue, names);
    this.fleet = new Fleet(queue, names);
    this.boards = new Boards(queue, names);
    this.statistics = new Statistics(queue, names);
    this.inspection = new Inspection(cache, names);
  }

  /** Reads and changes go through an ordinary reader, and so have its guarantees. */
  get reader(): Reader {
    this.opened ??= createReader(this.options);
    return this.opened;
  }

  async readerMetrics(): Promise<string> {
    return this.opened?.metrics() ?? '';
  }

  async close(): Promise<void> {
    this.connections.close();
    await this.opened?.close();
  }
}
