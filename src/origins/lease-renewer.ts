import type { Lease, Leases } from '../leases/leases.js';
import type { Reporter } from '../observability/reporter.js';
import type { OriginCall } from './origin-call.js';

const RENEW_MS = 1000;

/** The origin calls that are running in this process, with the leases that they hold. */
export class LeaseRenewer {
  private readonly running = new Map<OriginCall, readonly Lease[]>();
  private timer: NodeJS.Timeout | undefined;
  private readonly leases: Leases;
  private readonly reporter: Reporter;

  constructor(leases: Leases, reporter: Reporter) {
    this.leases = leases;
    this.reporter = reporter;
  }

  add(call: OriginCall, leases: readonly Lease[]): void {
    this.running.set(call, leases);
    this.timer ??= setInterval(() => this.renew(), RENEW_MS).unref();
  }

  remove(call: OriginCall): void {
    this.running.delete(call);
  }

  /** A call that has lost all its leases can write nothing, so it is cancelled. */
  private renew(): void {
    if (this.running.size === 0) {
      clearInterval(this.timer);
      this.timer = undefined;
    }
    for (const [call, leases] of this.running) {
      Promise.all(leases.map((lease) => this.leases.renew(lease))).then(
        (held) => held.includes(true) || call.cancel('The lease was lost'),
        (error) => this.running.has(call) && this.reporter.failed('renewing leases', error),
      );
    }
  }

  cancelAll(): void {
    for (const call of this.running.keys()) call.cancel('The worker is stopping');
  }
}
