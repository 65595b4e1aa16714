import { writtenAtOf } from '../../entries/header.js';
import type { ForewarmError } from '../../errors.js';
import type { Definition } from '../../keys/key.js';
import type { Reply, ReplyAddress } from '../../leases/replies.js';
import { monotonicNow } from '../../redis/monotonic.js';
import { clearTimeout, setTimeout } from '../../redis/timers.js';
import type { RefreshRequests } from '../refresh-requests.js';
import { type Diagnosis, STILL_LOADING, undecodable, waitTimeout } from './diagnosis.js';
import { lastChance, nextStep, type WaitState } from './next-step.js';
import type { Poll, Polls } from './polls.js';
import type { MissRequest, MissRequests } from './requests.js';
import type { Stalls } from './stalls.js';
import type { Waiting } from './waiting.js';

export interface WatchServices {
  readonly requests: MissRequests;
  readonly polls: Polls;
  readonly refreshes: RefreshRequests;
  readonly stalls: Stalls;
  readonly redisTimeout: number;
  /** The number that the reader's next request will have. */
  nextNumber(): number;
  newAddress(): ReplyAddress;
  /** Whether a worker runs whose values this reader can read, unlike this entry. */
  hasBetterWorker(definition: Definition, entry: Buffer): boolean;
  diagnose(definition: Definition): Promise<Diagnosis>;
  /** How many keys the reader waits for. */
  watchCount(): number;
  done(entryKey: string): void;
}

interface Waiter {
  readonly read: Waiting;
  /** When its first read of Redis was sent. All times here are monotonic. */
  readonly begunAt: number;
  readonly deadline: number;
  /** Replies to requests from this number on are for it. An earlier one may predate an invalidation that it must see. */
  readonly firstNumber: number;
  /** Set once its wait has run out: why. */
  diagnosis?: Promise<Diagnosis>;
  /** When it stops waiting for its last poll too. */
  lastChanceAt?: number;
  /** These two are as in `WaitState`, and take effect at the next poll. */
  failure?: ForewarmError | undefined;
  refusal?: ForewarmError | undefined;
}

/** The time between a key's requests. It doubles from `first` to `longest`. */
const REPEAT_MS = { first: 200, longest: 1000, inABurst: 2000, warm: 3000 };
const REPEATS_PER_MS = 2;
const POLL_UNANSWERED = 'this process or Redis is too busy to tell why';

/**
 * The reads of this process that wait for one key. Most are answered by the reply to their first request.
 * Anything else, and a timer, makes them poll the key and ask again, so a lost message costs only a delay.
 */
export class Watch {
  /** Whether a read waits, and not only a `warm`. */
  urgent = false;
  private readonly waiters = new Set<Waiter>();
  private readonly entryKey: string;
  private readonly services: WatchServices;
  /** `MissRequests` notes here which worker has the key queued. */
  private readonly assignment: MissRequest['assignment'] = {};
  private polling = false;
  private pollAgain = false;
  /** What the next poll does if it finds no load running. To hedge is to ask, and to offer the key to a second worker. */
  private afterPoll: 'nothing' | 'ask' | 'hedge' = 'nothing';
  private repeatMs = REPEAT_MS.first;
  private repeatAt = Infinity;
  private timer: NodeJS.Timeout | undefined;
  private timerAt = Infinity;

  constructor(entryKey: string, services: WatchServices) {
    this.entryKey = entryKey;
    this.services = services;
  }

  add(read: Waiting, begunAt: number): void {
    const waiter = { read, begunAt, deadline: begunAt + read.wait, firstNumber: this.services.nextNumber() };
    const urgent = read.wait < Infinity;
    read.waitingSince = begunAt;
    this.waiters.add(waiter);
    if (this.waiters.size === 1 || (urgent && !this.urgent)) {
      this.urgent = urgent;
      this.repeatAt = monotonicNow() + this.untilRepeat();
      this.ask(read.seen, false);
    }
    // With an old entry to fall back on, it need not wait if the key's loads are known to hang.
    if (urgent && read.seen !== 0 && read.definition.policy.staleIfError > 0) this.poll();
    this.setTimer(Math.min(this.repeatAt, waiter.deadline));
  }

  /** A reply comes from the script that ends the load (lua/lib/commit.lua), or from a worker that refuses it. */
  receive(reply: Reply): void {
    for (const waiter of this.waiters) {
      if (waiter.firstNumber > reply.number || reply.kind === 'retry') break;
      if (reply.kind === 'value') this.offer(waiter, reply.entry);
      else if (reply.kind === 'failed') waiter.failure = reply.error;
      // A key that is also being warmed has its job to wait for.
      else if (waiter.deadline < Infinity || !this.urgent) waiter.refusal = reply.error;
    }
    if (this.waiters.size > 0) this.wake();
  }

  /** Polls, and asks again unless a load is running. */
  wake(): void {
    if (this.afterPoll === 'nothing') this.afterPoll = 'ask';
    this.poll();
  }

  failAll(error: ForewarmError): void {
    for (const waiter of this.waiters) this.fail(waiter, error);
  }

  private offer(waiter: Waiter, entry: Buffer): void {
    const { read } = waiter;
    read.unreadable = undefined;
    if (read.abandoned() || read.offerReply(entry, writtenAtOf(entry))) this.remove(waiter);
    else waiter.failure = this.undecodable(read, entry);
  }

  /** For a value that has just been loaded: loading it again would give the same bytes. */
  private undecodable({ unreadable, definition, name }: Waiting, entry: Buffer): ForewarmError | undefined {
    if (unreadable === undefined || this.services.hasBetterWorker(definition, entry)) return undefined;
    return undecodable(name, unreadable);
  }

  /** A read's miss goes straight to a worker. A key that is only being warmed gets a job. */
  private ask(seen: number, hedge: boolean): void {
    const { requests, refreshes } = this.services;
    const replyTo = this.services.newAddress();
    // The request carries the latest deadline of any read. A `warm` has none, and counts only if it is alone.
    const rank = ({ deadline }: Waiter): number => (deadline === Infinity ? -Infinity : deadline);
    const last = [...this.waiters].reduce((latest, waiter) =>
      rank(waiter) > rank(latest) ? waiter : latest,
    );
    const { read: parsed, begunAt: askedAt, deadline } = last;
    const fail = (error: ForewarmError): void =>
      this.receive({ kind: 'refused', number: replyTo.number, entryKey: this.entryKey, error });

    this.urgent = deadline < Infinity;
    if (this.urgent) {
      const { assignment } = this;
      requests.add({ parsed, number: replyTo.number, seen, askedAt, deadline, hedge, assignment, fail });
    } else {
      // For warming, a full queue only means "later".
      refreshes
        .send(parsed, 'warm', 'warm', seen, replyTo)
        .catch((error) => error.code === 'OVERLOADED' || fail(error));
    }
  }

  /** One poll runs at a time. The calls that come during it share the next. */
  private poll(): void {
    this.pollAgain = true;
    if (this.polling || this.waiters.size === 0) return;
    this.polling = true;
    void Promise.resolve().then(async () => {
      while (this.pollAgain && this.waiters.size > 0) await this.pollOnce();
      this.polling = false;
    });
  }

  private async pollOnce(): Promise<void> {
    const { afterPoll } = this;
    this.pollAgain = false;
    this.afterPoll = 'nothing';
    // A read that arrives later must not use this poll, which may be older than an invalidation. Nor may a
    // failure that arrives later: `staleIfError` serves only what is still there after it.
    const present = Array.from(this.waiters, (waiter): [Waiter, WaitState] => {
      const { read, diagnosis, failure, refusal } = waiter;
      return [waiter, { waitMs: read.wait, ranOut: diagnosis !== undefined, failure, refusal }];
    });
    const ranOutMs = present.reduce((ms, [, state]) => Math.max(ms, state.ranOut ? state.waitMs : 0), 0);
    try {
      const poll = await this.services.polls.poll(this.entryKey, this.services.newAddress(), ranOutMs);
      for (const [waiter, state] of present) if (this.waiters.has(waiter)) this.step(waiter, state, poll);
      if (present.some(([waiter, { ranOut }]) => !ranOut && this.waiters.has(waiter))) {
        if (afterPoll !== 'nothing' && !poll.leased) this.ask(writtenAtOf(poll.entry), afterPoll === 'hedge');
      } else if ([...this.waiters].some(({ diagnosis }) => diagnosis === undefined)) {
        // Reads have come during the poll, and those that they relied on for a request are gone.
        this.wake();
      }
    } catch (error) {
      for (const [waiter] of present) this.fail(waiter, error as ForewarmError);
    }
  }

  /** Carries out `nextStep`. */
  private step(waiter: Waiter, state: WaitState, poll: Poll): void {
    const { read } = waiter;
    const { entry, leased, backoff, now } = poll;
    read.unreadable = undefined;
    if (read.abandoned() || read.take(entry, poll)) {
      this.remove(waiter);
      return;
    }

    const isNew = entry !== null && writtenAtOf(entry) !== read.seen;
    const failure = state.failure ?? (isNew ? this.undecodable(read, entry) : undefined);
    const overdueMs = Math.max(poll.overdueMs, this.services.stalls.overdueMs(this.entryKey));
    const step = nextStep({ ...state, failure }, { leased, backoff, overdueMs });
    if (leased && waiter.refusal === state.refusal) waiter.refusal = undefined;

    if (step.action === 'wait') return;
    const timeOut = (cause: string): void => this.fail(waiter, waitTimeout(read.name, read.wait, cause));
    if (read.offerOnError(entry, now)) this.remove(waiter);
    else if (step.action === 'fail') this.fail(waiter, step.error);
    else if (step.action === 'time-out' && leased) timeOut(STILL_LOADING);
    else if (step.action === 'time-out') void waiter.diagnosis?.then(({ cause }) => timeOut(cause));
  }

  /** In a burst the repeats slow down, or they would take the time that is needed to load the keys. */
  private untilRepeat(): number {
    if (!this.urgent) return REPEAT_MS.warm;
    return Math.max(this.repeatMs, Math.min(this.services.watchCount() / REPEATS_PER_MS, REPEAT_MS.inABurst));
  }

  /** One timer serves the repeats and every deadline. It also keeps the process alive while a read waits. */
  private setTimer(at: number): void {
    if (at >= this.timerAt) return;
    clearTimeout(this.timer);
    const now = monotonicNow();
    this.timerAt = Math.max(at, now);
    this.timer = setTimeout(() => this.onTimer(), Math.max(1, Math.ceil(at - now)));
  }

  private onTimer(): void {
    const { diagnose, redisTimeout, stalls } = this.services;
    const now = monotonicNow();
    const blockedMs = Math.max(0, now - this.timerAt);
    this.timerAt = Infinity;
    if (now >= this.repeatAt) {
      this.repeatMs = Math.min(2 * this.repeatMs, REPEAT_MS.longest);
      this.repeatAt = now + this.untilRepeat();
      this.afterPoll = 'hedge';
      this.poll();
    }
    let next = this.repeatAt;
    for (const waiter of this.waiters) {
      const { read, deadline } = waiter;
      if (now >= deadline && waiter.diagnosis === undefined) {
        waiter.lastChanceAt = lastChance(deadline + blockedMs, redisTimeout, now);
        waiter.diagnosis = diagnose(read.definition);
        stalls.ranOut(this.entryKey, read.wait, waiter.begunAt);
        this.poll();
      } else if (now >= (waiter.lastChanceAt ?? Infinity)) {
        this.fail(
          waiter,
          waiter.failure ?? waiter.refusal ?? waitTimeout(read.name, read.wait, POLL_UNANSWERED),
        );
        continue;
      }
      next = Math.min(next, waiter.lastChanceAt ?? deadline);
    }
    if (this.waiters.size > 0) this.setTimer(next);
  }

  private fail(waiter: Waiter, error: ForewarmError): void {
    if (!this.waiters.has(waiter)) return;
    this.remove(waiter);
    waiter.read.reject(error);
  }

  private remove(waiter: Waiter): void {
    if (this.waiters.delete(waiter) && this.waiters.size === 0) {
      clearTimeout(this.timer);
      this.services.done(this.entryKey);
    }
  }
}
