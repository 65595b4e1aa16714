import { z } from 'zod';
import type { Definition } from '../keys/key.js';
import { Fleet } from '../observability/fleet.js';
import { Reporter } from '../observability/reporter.js';
import { StandIns } from '../observability/stand-ins.js';
import { Statistics } from '../observability/statistics.js';
import { TopKeys } from '../observability/top-keys.js';
import { parseOptions } from '../options.js';
import { Queues } from '../queue/queues.js';
import type { Reader } from '../reader/interface.js';
import { createReader } from '../reader/reader.js';
import { Connections } from '../redis/connections.js';
import { type ConnectionOptions, connectionOptions } from '../settings.js';
import { Inspection } from './inspection.js';

/** What the CLI and the HTTP server look at a fleet through. The questions are functions of it, in the folders beside this file. */
export class Operator {
  /** The keys whose code this process has. Only these can be read. */
  readonly definitions: readonly Definition[];
  readonly connections: Connections;
  readonly queues: Queues;
  readonly fleet: Fleet;
  readonly topKeys: TopKeys;
  readonly statistics: Statistics;
  readonly inspection: Inspection;
  readonly standIns: StandIns;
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
    this.topKeys = new TopKeys(queue, names);
    this.statistics = new Statistics(queue, names);
    this.inspection = new Inspection(cache, names);
    this.standIns = new StandIns(this.statistics);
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
