import { stampOf } from '../../entries/header.js';
import { ForewarmError, messageOf } from '../../errors.js';
import type { Definition } from '../../keys/key.js';
import { unavailable } from '../../redis/connection.js';
import type { Asks } from '../asks.js';
import { type Diagnosis, heldUp, STILL_LOADING, waitTimeout } from './diagnosis.js';
import type { Poll, Polls } from './polls.js';
import type { Waiting } from './waiting.js';

export interface WatchServices {
  readonly polls: Polls;
  readonly asks: Asks;
  readonly redisTimeout: number;
  diagnose(definition: Definition): Promise<Diagnosis>;
  done(entryKey: string): void;
}

interface Waiter {
  readonly read: Waiting;
  readonly deadline: number;
  timer?: NodeJS.Timeout;
  /** Its first look. A load that this does not name began after the read did. */
  first?: Pick<Poll, 'token' | 'settled' | 'now'> & { readonly stamp: number };
  /** Set once its wait has run out: why. */
  overdue?: Promise<Diagnosis>;
  /** Why no job could be queued for it. */
  refused?: ForewarmError;
}

const FIRST_RECHECK_MS = 200;
const LONGEST_RECHECK_MS = 1000;
/** Thousands of keys may wait to be warmed, and none is in a hurry. */
const WARM_RECHECK_MS = 3000;

/**
 * The reads of this process that wait for one key. A message only makes them look again, and so does a
 * timer, so a lost message or job costs a delay and nothing else.
 */
export class Watch {
  private readonly waiters = new Set<Waiter>();
  private readonly entryKey: string;
  private readonly services: WatchServices;
  private last: Poll | undefined;
  private looking = false;
  private lookAgain = false;
  private mayAsk = true;
  private urgent = false;
  private recheck: NodeJS.Timeout | undefined;
  private recheckMs = FIRST_RECHECK_MS;

  constructor(entryKey: string, services: WatchServices) {
    this.entryKey = entryKey;
    this.services = services;
  }

  add(read: Waiting, begunAt: number): void {
    const waiter: Waiter = { read, deadline: begunAt + read.wait };
    if (read.urgency === 'waiting') {
      waiter.timer = at(waiter.deadline, () => this.runOut(waiter));
      // A key that was only being warmed moves up now.
      if (!this.urgent) {
        this.urgent = this.mayAsk = true;
        clearTimeout(this.recheck);
        this.recheck = undefined;
      }
    }
    read.waitingSince = begunAt;
    this.waiters.add(waiter);
    this.look();
  }

  wake(): void {
    this.mayAsk = true;
    this.look();
  }

  failAll(error: ForewarmError): void {
    for (const waiter of this.waiters) this.fail(waiter, error);
  }

  private look(): void {
    this.lookAgain = true;
    if (this.looking) return;
    this.looking = true;
    queueMicrotask(() => void this.lookUntilQuiet());
  }

  private async lookUntilQuiet(): Promise<void> {
    while (this.lookAgain && this.waiters.size > 0) {
      this.lookAgain = false;
      // A read that arrives later must not use this look, which may be older than an invalidation.
      const present = Array.from(this.waiters, (waiter) => ({
        waiter,
        last: waiter.overdue ?? waiter.refused,
      }));
      const mayAsk = this.mayAsk;
      this.mayAsk = false;
      try {
        const poll = await this.services.polls.poll(this.entryKey, this.last);
        this.last = poll;
        const unserved = present.filter(
          ({ waiter, last }) => !this.resolve(waiter, poll, last !== undefined),
        );
        const first = unserved.find(({ waiter }) => waiter.read.urgency === 'waiting') ?? unserved[0];
        if (first !== undefined && !poll.signedUp) this.lookAgain = true;
        if (first === undefined || poll.leased || !poll.signedUp) this.mayAsk ||= mayAsk;
        else if (mayAsk) this.ask(first.waiter.read, poll);
      } catch (error) {
        for (const { waiter } of present) this.fail(waiter, error as ForewarmError);
      }
    }
    this.looking = false;
    if (this.waiters.size > 0)
      this.recheck ??= setTimeout(() => this.timeToRecheck(), this.urgent ? this.recheckMs : WARM_RECHECK_MS);
  }

  /** Tells whether the waiter is done. `lastLook` is set if it had given up before this look was sent. */
  private resolve(waiter: Waiter, poll: Poll, lastLook: boolean): boolean {
    const { read } = waiter;
    const { entry, parked, failure, now, settled } = poll;
    const stamp = stampOf(entry);
    waiter.first ??= { token: poll.token, settled, now, stamp };
    const newResult = settled !== waiter.first.settled;
    // After a failover, a result that the first look did not name may be an older one.
    const parkedSince = parked !== null && stampOf(parked) >= waiter.first.now;

    read.unreadable = undefined;
    if (
      read.abandoned() ||
      read.take(entry, poll) ||
      (parkedSince && newResult && settled !== waiter.first.token && read.offerOwn(parked, now))
    ) {
      this.remove(waiter);
      return true;
    }

    // It needs no job of its own after all.
    if (poll.leased && waiter.overdue === undefined) waiter.refused = undefined;
    let error = lastLook ? waiter.refused : undefined;
    if (failure !== undefined && (newResult || poll.backingOff)) {
      error = new ForewarmError(failure.code, failure.message);
    } else if (read.unreadable !== undefined && (stamp !== waiter.first.stamp || parked !== null)) {
      // Loading it yet again would give the same bytes.
      const problem = `its new value cannot be decoded (${messageOf(read.unreadable)}). Check the key's codec`;
      error = new ForewarmError('INVALID_VALUE', `Invalid value for ${read.name}: ${problem}`);
    }
    if (error === undefined && !(lastLook && waiter.overdue)) return false;

    if (read.offerOnError(entry, now)) this.remove(waiter);
    else if (error !== undefined) this.fail(waiter, error);
    else if (poll.leased) this.timeOut(waiter, STILL_LOADING);
    else void waiter.overdue?.then(({ cause }) => this.timeOut(waiter, cause));
    return true;
  }

  private ask(read: Waiting, poll: Poll): void {
    const reason = read.urgency === 'warm' ? 'warm' : 'miss';
    this.services.asks.send(read, read.urgency, reason, stampOf(poll.entry)).then(
      (pausedMs) => {
        if (pausedMs === 0) return;
        const resumesAt = performance.now() + pausedMs;
        const message = `No value for ${read.name} can come in time: ${heldUp(read.definition.origin.name, pausedMs)}`;
        this.refuse(new ForewarmError('WAIT_TIMEOUT', message), ({ deadline }) => deadline < resumesAt);
      },
      (error: ForewarmError) => {
        // For warming, a full queue only means "later"; and its half of the queue is full before a reader's.
        const full = error.code === 'OVERLOADED';
        this.refuse(
          error,
          (waiter) => !full || (waiter.read.urgency === 'waiting' && read.urgency === 'waiting'),
        );
      },
    );
  }

  // They get one more look first: `staleIfError` may serve only what is still there.
  private refuse(error: ForewarmError, applies: (waiter: Waiter) => boolean): void {
    for (const waiter of this.waiters) {
      if (!applies(waiter)) continue;
      waiter.refused = error;
      this.look();
    }
  }

  private runOut(waiter: Waiter): void {
    const { diagnose, redisTimeout } = this.services;
    waiter.overdue = diagnose(waiter.read.definition);
    waiter.timer = at(waiter.deadline + redisTimeout, () =>
      this.fail(waiter, unavailable('it stopped answering')),
    );
    this.look();
  }

  private timeToRecheck(): void {
    this.recheck = undefined;
    this.recheckMs = Math.min(2 * this.recheckMs, LONGEST_RECHECK_MS);
    this.wake();
  }

  private timeOut(waiter: Waiter, cause: string): void {
    this.fail(waiter, waitTimeout(waiter.read.name, waiter.read.wait, cause));
  }

  private fail(waiter: Waiter, error: ForewarmError): void {
    if (!this.waiters.has(waiter)) return;
    this.remove(waiter);
    waiter.read.reject(error);
  }

  private remove(waiter: Waiter): void {
    clearTimeout(waiter.timer);
    if (!this.waiters.delete(waiter) || this.waiters.size > 0) return;
    clearTimeout(this.recheck);
    this.services.done(this.entryKey);
  }
}

function at(time: number, action: () => void): NodeJS.Timeout {
  return setTimeout(action, Math.max(1, Math.ceil(time - performance.now())));
}
