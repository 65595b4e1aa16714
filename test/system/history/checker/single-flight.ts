import { type LeaseLoss, type Load, slotName, type Violation } from './records.js';

/** A lease is granted before its load is seen to begin, and may be lost in between. */
const CLAIM_TO_LOAD_MS = 2000;

/** Guarantee 1. Takes loads and lease losses in the order in which they began. */
export class SingleFlight {
  readonly #running = new Map<string, Load[]>();
  readonly #rivals = new WeakMap<Load, Load[]>();
  readonly #served = new WeakSet<Load>();
  readonly #lastLoss = new Map<string | undefined, number>();
  readonly #report: (violation: Violation) => void;
  /** Overlaps that a timeout or a lost lease allowed. */
  excused = 0;

  constructor(report: (violation: Violation) => void) {
    this.#report = report;
  }

  leasesLost({ pattern, ended }: LeaseLoss): void {
    this.#lastLoss.set(pattern, Math.max(ended, this.#lastLoss.get(pattern) ?? ended));
  }

  began(load: Load): void {
    const name = slotName(load.slot);
    const running = (this.#running.get(name) ?? []).filter(({ ended }) => ended > load.began);
    this.#running.set(name, [...running, load]);
    for (const earlier of running) {
      if (this.#mayOverlap(earlier, load)) this.excused++;
      else this.#violated('Two loads of one key overlapped', earlier, load);
      this.#rivals.set(earlier, [...(this.#rivals.get(earlier) ?? []), load]);
      this.#checkOneWriter(earlier, load);
    }
    if (running.length > 0) this.#rivals.set(load, running);
  }

  served(load: Load, readBegan: number): void {
    if (this.#served.has(load)) return;
    if (load.aborted !== undefined) this.#violated('The result of an aborted load was served', load);
    // A load whose lease was evicted writes nothing, but may still answer the reads that asked for it.
    else if (readBegan < load.began) return;
    this.#served.add(load);
    for (const rival of this.#rivals.get(load) ?? []) this.#checkOneWriter(rival, load);
  }

  #mayOverlap(earlier: Load, later: Load): boolean {
    if (earlier.aborted !== undefined && earlier.aborted <= later.began) return true;
    return [undefined, earlier.slot.pattern].some(
      (pattern) => (this.#lastLoss.get(pattern) ?? -Infinity) >= earlier.began - CLAIM_TO_LOAD_MS,
    );
  }

  #checkOneWriter(one: Load, other: Load): void {
    if (this.#served.has(one) && this.#served.has(other)) {
      this.#violated('Two overlapping loads were both served, so one wrote without the lease', one, other);
    }
  }

  #violated(problem: string, ...records: Load[]): void {
    this.#report({ guarantee: 1, problem, records });
  }
}
