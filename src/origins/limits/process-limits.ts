import type { Origin } from '../../keys/origin.js';
import { monotonicNow } from '../../redis/monotonic.js';
import { type Booking, type Limits, type Permits, UNLIMITED } from './limits.js';

const LONGEST_WAIT_MS = 100;

/** An origin's limits in a process that cannot know of others. Calls are spaced evenly under the rate limit. */
export class ProcessLimits implements Limits {
  readonly waitingElsewhere = 0;
  private resumeAt = -Infinity;
  private nextCallAt = -Infinity;
  private readonly gapMs: number;

  constructor({ rateLimit }: Pick<Origin, 'rateLimit'>) {
    this.gapMs = rateLimit ? rateLimit.per / rateLimit.max : 0;
  }

  get pausedMs(): number {
    return Math.max(0, this.resumeAt - monotonicNow());
  }

  hasRoomFor(): boolean {
    return this.hasRoom;
  }

  get hasRoom(): boolean {
    return this.pausedMs === 0;
  }

  /** The dispatcher's own slots keep the origin's concurrency. */
  permits(): Permits {
    return UNLIMITED;
  }

  async bookCall(): Promise<Booking | undefined> {
    const now = monotonicNow();
    const waitMs = Math.max(0, this.nextCallAt - now);
    if (waitMs > LONGEST_WAIT_MS) {
      await this.pause(waitMs - LONGEST_WAIT_MS);
      return undefined;
    }
    this.nextCallAt = now + waitMs + this.gapMs;
    return { waitMs, begun: () => () => {} };
  }

  async pause(ms: number): Promise<void> {
    this.resumeAt = Math.max(this.resumeAt, monotonicNow() + ms);
  }

  // There is nobody else to ask or to tell. The dispatcher's own timer notices the end of a pause.
  attach(): void {}
  async check(): Promise<void> {}
  demandChanged(): void {}
  tick(): void {}
  async close(): Promise<void> {}
}
