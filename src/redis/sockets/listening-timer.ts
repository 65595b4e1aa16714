import { performance } from 'node:perf_hooks';
import { setImmediate, setTimeout } from '../timers.js';

export interface Ticking {
  readonly everyMs: number;
  /** A tick that comes later than this counts for no more. */
  readonly longestMs: number;
  readonly keepsProcessAlive: boolean;
}

/**
 * Measures the time in which this process could have heard from Redis. A blocked event loop counts for one
 * tick at most, and each tick waits until the sockets have been read.
 */
export class ListeningTimer {
  running = false;
  /** The total, as of the last tick. */
  private listened = 0;
  private tickedAt = 0;
  private readonly ticking: Ticking;
  private readonly onTick: (listened: number) => boolean;

  /** `onTick` is given the total so far, and returns whether to go on. */
  constructor(ticking: Ticking, onTick: (listened: number) => boolean) {
    this.ticking = ticking;
    this.onTick = onTick;
  }

  /** Starts it unless it is running. Returns the total so far. */
  start(): number {
    const now = performance.now();
    if (!this.running) {
      this.running = true;
      this.tickedAt = now;
      this.schedule();
    }
    return this.listenedAt(now);
  }

  private listenedAt(now: number): number {
    return this.listened + Math.min(Math.max(0, now - this.tickedAt), this.ticking.longestMs);
  }

  private schedule(): void {
    const timer = setTimeout(() => setImmediate(this.tick), this.ticking.everyMs);
    if (!this.ticking.keepsProcessAlive) timer.unref();
  }

  private readonly tick = (): void => {
    const now = performance.now();
    this.listened = this.listenedAt(now);
    this.tickedAt = now;
    this.running = this.onTick(this.listened);
    if (this.running) this.schedule();
  };
}
