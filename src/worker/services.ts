import { runInCleanContext } from '../async-context.js';
import { Invalidator } from '../invalidation/invalidator.js';
import { FailureCounts } from '../observability/failure-counts.js';
import type { Reporter } from '../observability/reporter.js';
import { Statistics } from '../observability/statistics.js';
import { TopKeys } from '../observability/top-keys.js';
import type { Loader } from '../origins/handler.js';
import { LoadReports } from '../origins/load-reports.js';
import { LoadService } from '../origins/load-service.js';
import { openQueueServices, type QueueServices } from '../queue/services.js';
import type { Reader } from '../reader/interface.js';
import { openReader } from '../reader/reader.js';
import { closedError } from '../redis/connection.js';
import { Connections } from '../redis/connections.js';
import type { WorkerSettings } from './definition.js';

/** What the parts of a running worker share. */
export interface Services extends QueueServices {
  /** By definition id. */
  readonly handlers: ReadonlyMap<string, Loader>;
  readonly loads: LoadService;
  readonly reports: LoadReports;
  readonly invalidator: Invalidator;
  readonly topKeys: TopKeys;
  readonly failureCounts: FailureCounts;
  readonly statistics: Statistics;
  closeReader(): Promise<unknown>;
}

export function openServices(
  settings: WorkerSettings,
  handlers: ReadonlyMap<string, Loader>,
  reporter: Reporter,
): Services {
  const connections = new Connections(settings, reporter, 'worker');
  const { names, queue } = connections;
  const topKeys = new TopKeys(queue, names);
  const failureCounts = new FailureCounts(topKeys);
  // Most workers' handlers never read an input, and need none of a reader's connections.
  let reader: Reader | undefined;
  const loading = {
    reader(): Reader {
      if (connections.cache.closed) throw closedError();
      reader ??= runInCleanContext(() => openReader(settings));
      return reader;
    },
    ...openQueueServices(connections, reporter),
    handlers,
    invalidator: new Invalidator(connections),
    reports: new LoadReports(reporter, failureCounts),
  };
  return {
    ...loading,
    loads: new LoadService({ ...loading, concurrencyOf: () => settings.concurrency }),
    closeReader: async () => reader?.close(),
    topKeys,
    failureCounts,
    statistics: new Statistics(queue, names),
  };
}
