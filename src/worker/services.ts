import { Invalidator } from '../invalidation/invalidator.js';
import { FailureCounts } from '../observability/failure-counts.js';
import type { Reporter } from '../observability/reporter.js';
import { Statistics } from '../observability/statistics.js';
import { TopKeys } from '../observability/top-keys.js';
import type { Loader } from '../origins/handler.js';
import { LoadReports } from '../origins/load-reports.js';
import { LoadService } from '../origins/load-service.js';
import { openQueueServices, type QueueServices } from '../queue/services.js';
import { Connections } from '../redis/connections.js';
import type { WorkerSettings } from './definition.js';

/** What the parts of a running worker share. */
export interface Services extends QueueServices {
  /** By definition id. */
  readonly handlers: ReadonlyMap<string, Loader>;
  readonly loads: LoadService;
  readonly reports: LoadReports;
  readonly invalidator: Invalidator;
  readonly boards: TopKeys;
  readonly failureCounts: FailureCounts;
  readonly statistics: Statistics;
}

export function openServices(
  settings: WorkerSettings,
  handlers: ReadonlyMap<string, Loader>,
  reporter: Reporter,
): Services {
  const connections = new Connections(settings, reporter, 'worker');
  const { names, queue } = connections;
  const boards = new TopKeys(queue, names);
  const failureCounts = new FailureCounts(boards);
  const loading = {
    ...openQueueServices(connections, reporter),
    handlers,
    invalidator: new Invalidator(connections),
    reports: new LoadReports(reporter, failureCounts),
  };
  return {
    ...loading,
    loads: new LoadService({ ...loading, concurrencyOf: () => settings.concurrency }),
    boards,
    failureCounts,
    statistics: new Statistics(queue, names),
  };
}
