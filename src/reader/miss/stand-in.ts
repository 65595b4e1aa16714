import { Invalidator } from '../../invalidation/invalidator.js';
import type { ValueReader } from '../../keys/reads.js';
import type { Loader } from '../../origins/handler.js';
import { LoadReports } from '../../origins/load-reports.js';
import { LoadService } from '../../origins/load-service.js';
import type { MissNotice } from '../../queue/notices.js';
import type { QueueServices } from '../../queue/services.js';
import { fallbackConcurrency } from './fallback.js';

/**
 * Does a worker's part with a reader's `fallback` handlers, for this reader's misses, while Redis is well and
 * no worker serves the key: under the key's lease and the origin's limits, and storing the result.
 */
export class StandIn {
  private readonly services: QueueServices;
  private readonly handlers: ReadonlyMap<string, Loader>;
  private readonly reader: ValueReader;
  private loads: LoadService | undefined;
  private closed = false;

  constructor(services: QueueServices, handlers: ReadonlyMap<string, Loader>, reader: ValueReader) {
    this.reader = reader;
    this.services = services;
    this.handlers = handlers;
  }

  serve(notice: MissNotice): void {
    if (this.closed || !this.handlers.has(notice.id)) return;
    this.loads ??= this.open();
    this.loads.serve(notice);
  }

  /** Aborts its loads, and resolves once their leases are released. */
  async close(): Promise<void> {
    this.closed = true;
    const stopped = this.loads?.stop();
    this.loads?.abort('The reader was closed');
    await stopped;
  }

  private open(): LoadService {
    const { services, handlers } = this;
    const { connections, reporter } = services;
    const loads = new LoadService({
      ...services,
      handlers,
      reader: () => this.reader,
      invalidator: new Invalidator(connections),
      reports: new LoadReports(reporter),
      concurrencyOf: fallbackConcurrency,
    });
    // It is told when permits come free. Without that it finds out a moment later.
    loads.listen(() => {}).catch(() => {});
    return loads;
  }
}
