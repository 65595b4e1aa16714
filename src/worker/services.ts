import { Entries } from '../invalidation/entry-writes.js';
import { TagIndex } from '../invalidation/tag-index.js';
import { Leases } from '../leases/leases.js';
import { FailureCounts } from '../observability/failure-counts.js';
import { Fleet } from '../observability/fleet.js';
import type { Reporter } from '../observability/reporter.js';
import { Statistics } from '../observability/statistics.js';
import { TopKeys } from '../observability/top-keys.js';
import type { Loader } from '../origins/handler.js';
import { Producer } from '../queue/producer.js';
import { Queues } from '../queue/queues.js';
import { ServerTime } from '../redis/clock.js';
import { Connections } from '../redis/connections.js';
import type { ConnectionSettings } from '../settings.js';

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
  readonly boards: TopKeys;
  readonly failureCounts: FailureCounts;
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
  const boards = new TopKeys(queue, names);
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
    failureCounts: new FailureCounts(boards),
    statistics: new Statistics(queue, names),
  };
}
