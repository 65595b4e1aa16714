import { monotonicNow } from '../../redis/monotonic.js';
import type { Limits } from '../limits/limits.js';
import type { Urgency } from '../load-request.js';
import type { PatternLoad, Turn } from './pattern-load.js';

/*
 * A batch has a *turn* from when it is chosen, while its keys are claimed too. For the call itself it needs a
 * *slot*, of which the process has `concurrency` for each origin. Where the origin has a limit across the fleet,
 * its pattern must also hold a *permit* for each call: see ../limits/semaphore.ts.
 */

/** A claimed batch that gets no slot in this time goes back to the queue, where the order of precedence applies. */
const PATIENCE_MS = 250;

interface Waiter {
  readonly slot: Slot;
  /** Infinite for a load that is under way, and cannot go back. */
  readonly giveUpAt: number;
  settle(granted: boolean): void;
}

/** The calls that one process may make to one origin at once, and the batches that wait to make one. */
export class Slots {
  inUse = 0;
  readonly size: number;
  private waiters: Waiter[] = [];
  private closed = false;
  private readonly limits: Limits;
  private readonly onChange: () => void;

  /** `onChange` is called whenever a turn begins or ends. */
  constructor(size: number, limits: Limits, onChange: () => void) {
    this.size = size;
    this.limits = limits;
    this.onChange = onChange;
  }

  /** True once it has a slot. One that is `resuming` goes ahead of new batches. */
  wait(slot: Slot, resuming: boolean): Promise<boolean> {
    return new Promise((settle) => {
      const giveUpAt = resuming ? Infinity : monotonicNow() + PATIENCE_MS;
      const before = resuming ? this.waiters.findIndex((waiter) => waiter.giveUpAt < Infinity) : -1;
      this.waiters.splice(before < 0 ? this.waiters.length : before, 0, { slot, giveUpAt, settle });
      this.changed();
    });
  }

  /** Turns a slot away that is still waiting. */
  withdraw(slot: Slot): void {
    const index = this.waiters.findIndex((waiter) => waiter.slot === slot);
    if (index >= 0) this.waiters.splice(index, 1)[0]?.settle(false);
  }

  /** Hands free slots to those who wait, and turns away those who have waited too long. */
  grant(): void {
    if (this.waiters.length === 0) return;
    const now = monotonicNow();
    const paused = this.limits.pausedMs > 0;
    this.waiters = this.waiters.filter(({ slot, giveUpAt, settle }) => {
      const { pattern } = slot;
      const free = this.inUse < this.size && pattern.calling < this.limits.permits(pattern.handler).held;
      if (free && !paused && !this.closed) {
        slot.occupy();
        settle(true);
      } else if (this.closed || now > giveUpAt || (paused && giveUpAt < Infinity)) {
        settle(false);
      } else {
        return true;
      }
      return false;
    });
  }

  changed(): void {
    this.grant();
    this.onChange();
  }

  close(): void {
    this.closed = true;
    this.grant();
  }
}

/** One batch's turn at the origin. It counts from when the batch is chosen, and holds a slot only for the call. */
export class Slot {
  readonly pattern: PatternLoad;
  private readonly slots: Slots;
  private readonly urgency: Urgency;
  private turn: Turn | undefined;
  private occupied = false;

  constructor(slots: Slots, pattern: PatternLoad, urgency: Urgency) {
    this.slots = slots;
    this.pattern = pattern;
    this.urgency = urgency;
    this.beginTurn();
  }

  /** False if the batch must go back to its queue. */
  acquire(): Promise<boolean> {
    this.beginTurn();
    return this.slots.wait(this, false);
  }

  /** After `release`, for a load that goes on. It goes ahead of new ones, and is false only if it is released again or the process stops. */
  resume(): Promise<boolean> {
    this.beginTurn();
    return this.slots.wait(this, true);
  }

  /** Ends the turn, and frees the slot if it holds one. */
  release(): void {
    if (this.turn === undefined) return;
    this.pattern.turns.delete(this.turn);
    this.turn = undefined;
    if (this.occupied) {
      this.occupied = false;
      this.pattern.calling--;
      this.slots.inUse--;
    } else {
      this.slots.withdraw(this);
    }
    this.slots.changed();
  }

  /** Another turn, for keys that leave this one's batch. */
  sibling(): Slot {
    return new Slot(this.slots, this.pattern, this.urgency);
  }

  /** For `Slots`. */
  occupy(): void {
    if (this.turn === undefined || this.occupied) return;
    this.occupied = true;
    this.pattern.calling++;
    this.slots.inUse++;
  }

  private beginTurn(): void {
    this.turn ??= { urgency: this.urgency, startedAt: monotonicNow() };
    this.pattern.turns.add(this.turn);
  }
}
