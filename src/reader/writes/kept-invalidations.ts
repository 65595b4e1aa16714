import { type Target, tagOf } from '../../invalidation/inherited-tags.js';
import { ANY_TAG } from '../../keys/tags.js';
import type { Reporter } from '../../observability/reporter.js';
import { clearTimeout, setTimeout } from '../../redis/timers.js';

const MAX_KEPT = 100_000;
const RETRY_MS = 250;
const PER_ATTEMPT = 1024;

interface Kept {
  readonly target: Target;
  attempt?: Promise<void> | undefined;
}

/** Writes that Redis did not take, to be applied as invalidations once it is back. */
export class KeptInvalidations {
  /** Counts the attempts that have succeeded. */
  applied = 0;
  /** A field, since every read looks at it. */
  any = false;
  /** By `tagOf`. */
  private readonly kept = new Map<string, Kept>();
  private timer: NodeJS.Timeout | undefined;
  private closed = false;
  private readonly invalidate: (targets: Target[]) => Promise<unknown>;
  private readonly reporter: Reporter;

  constructor(invalidate: (targets: Target[]) => Promise<unknown>, reporter: Reporter) {
    this.invalidate = invalidate;
    this.reporter = reporter;
  }

  keep(targets: readonly Target[]): void {
    for (const target of targets) {
      const fits = this.kept.size < MAX_KEPT || this.kept.has(tagOf(target));
      if ('definition' in target) {
        this.add(fits ? target : { definition: target.definition });
      } else if (fits) {
        this.add(target);
        this.add({ tag: ANY_TAG });
      } else {
        this.reporter.failed('keeping an invalidation', `${MAX_KEPT} are kept already, which is the limit`);
      }
    }
    this.retryLater();
  }

  /** Applies those that reach a value with these tags. */
  applyReaching(tags: readonly string[]): Promise<unknown> {
    return this.apply(tags.flatMap((tag) => this.kept.get(tag) ?? []));
  }

  /**
   * Undefined if a stored value with these tags may be served. Otherwise it must be read again once the promise
   * resolves. `appliedBefore` is `applied` from before it was read: what has been applied since is not kept any more.
   */
  withhold(tags: readonly string[], appliedBefore: number): Promise<unknown> | undefined {
    const outdated = appliedBefore !== this.applied || tags.some((tag) => this.kept.has(tag));
    return outdated ? this.applyReaching(tags) : undefined;
  }

  /** Makes a last attempt. */
  async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.timer);
    await this.applyAll().catch((error) => this.reporter.failed('applying kept invalidations', error));
  }

  private add(target: Target): void {
    this.kept.set(tagOf(target), { target });
    this.any = true;
  }

  private retryLater(): void {
    if (this.closed || !this.any) return;
    this.timer ??= setTimeout(async () => {
      // The connection reports its outage itself.
      await this.applyAll().catch(() => {});
      this.timer = undefined;
      this.retryLater();
    }, RETRY_MS).unref();
  }

  private async applyAll(): Promise<void> {
    while (this.any) {
      const next: Kept[] = [];
      for (const kept of this.kept.values()) if (next.push(kept) === PER_ATTEMPT) break;
      await this.apply(next);
    }
  }

  private apply(all: readonly Kept[]): Promise<unknown> {
    const idle = all.filter(({ attempt }) => attempt === undefined);
    if (idle.length > 0) {
      const attempt = this.attempt(idle);
      for (const kept of idle) kept.attempt = attempt;
    }
    return Promise.all(all.map(({ attempt }) => attempt));
  }

  private async attempt(all: readonly Kept[]): Promise<void> {
    try {
      await this.invalidate(all.map(({ target }) => target));
    } finally {
      for (const kept of all) kept.attempt = undefined;
    }
    this.applied++;
    for (const kept of all) {
      const tag = tagOf(kept.target);
      // It may have been kept anew, for a later change.
      if (this.kept.get(tag) === kept) this.kept.delete(tag);
    }
    this.any = this.kept.size > 0;
  }
}
