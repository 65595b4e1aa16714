import type { Reporter } from '../core/reporter.js';
import type { Loader } from '../load/handler.js';
import { Producer } from '../queue/producer.js';
import { Queues } from '../queue/queues.js';
import { Boards } from '../store/boards.js';
import { ServerTime } from '../store/clock.js';
import { Connections } from '../store/connections.js';
import { Entries } from '../store/entries.js';
import { Fleet } from '../store/fleet.js';
import { Leases } from '../store/leases.js';
import type { ConnectionSettings } from '../store/settings.js';
import { Statistics } from '../store/statistics.js';
import { TagIndex } from '../store/tags.js';
import { Troubles } from './troubles.js';

/** What the parts of a running worker share. */
export interface Services {
  /** By definition id. */
  readonly handlers: ReadonlyMap<string, Loader>;
  readonly reporter: Reporter;
  readonly connections: Connections;
  readonly queues: Queues;
  readonly producer: Producer;
  readonly queueTime: ServerTime;
  readonly fleet: Fleet;
  readonly entries: Entries;
  readonly leases: Leases;
  readonly tags: TagIndex;
  readonly boards: Boards;
  readonly troubles: Troubles;
  readonly statistics: Statistics;
}

export function openServices(
  settings: ConnectionSettings,
  handlers: ReadonlyMap<string, Loader>,
  reporter: Reporter,
): Services {
  const connections = new Connections(settings, reporter);
  const { names, cache, queue } = connections;
  const queueTime = new ServerTime(queue);
  const queues = new Queues(queue, names, queueTime);
  const entries = new Entries(connections);
  const boards = new Boards(queue, names);
  return {
    handlers,
    reporter,
    connections,
    queues,
    producer: new Producer(queues, reporter),
    queueTime,
    fleet: new Fleet(queue, names),
    entries,
    leases: new Leases(cache),
    tags: new TagIndex(connections, entries),
    boards,
    troubles: new Troubles(boards),
    statistics: new Statistics(queue, names),
  };
}
