import type { LeaseRef, Leases } from './leases.js';

const RENEW_MS = 1000;

export interface Losable {
  /** Set once another process has taken the key over. `onLost` is then called. */
  lost?: boolean;
  onLost?: () => void;
}

type HeldLease = LeaseRef & Losable;

/** Renews the leases that this process holds, and tells of those that it has lost. */
export class LeaseRenewer {
  private readonly held = new Set<HeldLease>();
  private timer: NodeJS.Timeout | undefined;
  private readonly leases: Leases;
  private readonly onError: (error: unknown) => void;

  constructor(leases: Leases, onError: (error: unknown) => void) {
    this.leases = leases;
    this.onError = onError;
  }

  add(lease: HeldLease): void {
    this.held.add(lease);
    this.timer ??= setInterval(() => this.renewAll(), RENEW_MS).unref();
  }

  remove(lease: HeldLease): void {
    this.held.delete(lease);
  }

  private renewAll(): void {
    if (this.held.size === 0) {
      clearInterval(this.timer);
      this.timer = undefined;
    }
    for (const lease of this.held) {
      this.leases.renew(lease).then(
        (renewed) => {
          if (renewed || !this.held.delete(lease)) return;
          lease.lost = true;
          lease.onLost?.();
        },
        (error) => this.held.has(lease) && this.onError(error),
      );
    }
  }
}
