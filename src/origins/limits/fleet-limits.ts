import type { ForewarmError } from '../../errors.js';
import type { Origin } from '../../keys/origin.js';
import type { OriginKeys } from '../../queue/names.js';
import type { Notices } from '../../queue/notices.js';
import { totalOf } from '../../queue/process-record.js';
import type { Queues } from '../../queue/queues.js';
import { monotonicNow } from '../../redis/monotonic.js';
import { runScript } from '../../redis/scripts.js';
import type { Loader } from '../handler.js';
import type { LoadReports } from '../load-reports.js';
import {
  type Booking,
  type Limits,
  type LimitsListener,
  type Permits,
  UNLIMITED,
  type Usage,
} from './limits.js';
import { acquireRateSlot } from './rate-limit.js';
import { Semaphore } from './semaphore.js';
import { SlowdownWatch } from './slowdown-watch.js';

/** How often a process syncs while it has work: when anything waits, and otherwise. */
const SYNC_MS = { pressed: 200, calm: 1000 };
/** Before a call, what is known of the origin's pauses must be newer than this. */
const STALE_MS = 1500;

export interface FleetServices {
  /** This process's. */
  readonly id: string;
  readonly queues: Queues;
  readonly notices: Notices;
  readonly reports: LoadReports;
}

/** An origin's concurrency, rate limit and pauses, as all processes share them through Redis. */
export class FleetLimits implements Limits {
  private readonly origin: Origin;
  private readonly services: FleetServices;
  private readonly keys: OriginKeys;
  private readonly semaphore: Semaphore;
  private readonly slowdowns: SlowdownWatch;
  private listener: LimitsListener | undefined;
  private queuePaused = false;
  private resumeAt = -Infinity;
  private resumeTimer: NodeJS.Timeout | undefined;
  private readingPause: Promise<void> | undefined;
  private syncing: Promise<void> | undefined;
  private nextSync: Promise<void> | undefined;
  private syncBegunAt = -Infinity;
  /** Another process has said that something changed, since the last sync began. */
  private notified = false;
  private lastDemand = '';

  constructor(origin: Origin, keys: OriginKeys, services: FleetServices) {
    const { connection } = services.queues;
    this.origin = origin;
    this.services = services;
    this.keys = keys;
    this.semaphore = new Semaphore(services.id, origin, connection, keys);
    this.slowdowns = new SlowdownWatch(connection, keys);
  }

  get pausedMs(): number {
    return this.queuePaused ? Infinity : Math.max(0, this.resumeAt - monotonicNow());
  }

  get hasRoom(): boolean {
    return this.pausedMs === 0 && totalOf(this.semaphore.everyone, 'held') < (this.limit ?? Infinity);
  }

  hasRoomFor({ key }: Loader, callsAhead: number): boolean {
    const { limit } = this;
    return this.hasRoom && (limit === undefined || this.semaphore.hasPermitFor(key.slug, callsAhead, limit));
  }

  get waitingElsewhere(): number {
    return this.isStale() ? 0 : totalOf(this.semaphore.others, 'misses');
  }

  permits({ key }: Loader): Permits {
    return this.limit === undefined ? UNLIMITED : this.semaphore.permits(key.slug);
  }

  attach(listener: LimitsListener): void {
    this.listener = listener;
  }

  check(): Promise<unknown> {
    const reading = this.readPause();
    if (this.notified || this.isStale()) return Promise.all([reading, this.sync()]);
    // The sync that a notice began may bring a pause.
    return this.syncing === undefined ? reading : Promise.all([reading, this.syncing]);
  }

  async bookCall(): Promise<Booking | undefined> {
    const { queues, reports } = this.services;
    const { rateLimit } = this.origin;
    const slot = rateLimit && (await acquireRateSlot(queues.connection, this.keys, rateLimit));
    if (slot && 'pausedMs' in slot) {
      this.pauseHere(slot.pausedMs);
      return undefined;
    }
    return {
      waitMs: slot?.waitMs ?? 0,
      begun: ({ key }, keys) => {
        slot?.begun()?.catch((error) => reports.failed('booking a late call', error));
        return this.slowdowns.time(key.slug, keys);
      },
    };
  }

  async pause(ms: number): Promise<void> {
    const { queues, notices } = this.services;
    this.pauseHere(ms);
    await runScript(queues.connection, 'pause', { keys: [this.keys.limits], args: [Math.ceil(ms)] });
    await notices.toAll({ kind: 'limits', origin: this.origin.name });
  }

  demandChanged(): void {
    if (this.limit !== undefined && this.demandOf(this.usage()) !== this.lastDemand) this.syncInBackground();
  }

  /** Another process has changed the pause, the limit or the permits. */
  noticeChange(): void {
    this.notified = true;
    if (this.usage().some(({ turns, waiting }) => turns + waiting > 0)) this.syncInBackground();
  }

  tick(): void {
    const queueing = this.usage().some(({ waiting }) => waiting > 0);
    if (queueing && this.pausedMs === 0) this.slowdowns.noteQueueing();
    if (this.queuePaused) this.readPause().catch((error) => this.listener?.failed(error));
    const every = queueing || this.slowdowns.limit !== undefined ? SYNC_MS.pressed : SYNC_MS.calm;
    if (monotonicNow() - this.syncBegunAt >= every) this.syncInBackground();
  }

  /** Resolves once Redis knows what this process is doing now, and this process what the others are. */
  sync(): Promise<void> {
    if (this.syncing === undefined) {
      this.syncing = this.exchange().finally(() => {
        this.syncing = undefined;
      });
      return this.syncing;
    }
    const again = (): Promise<void> => {
      this.nextSync = undefined;
      return this.sync();
    };
    this.nextSync ??= this.syncing.then(again, again);
    return this.nextSync;
  }

  async close(): Promise<void> {
    clearTimeout(this.resumeTimer);
    // If this fails, the permits lapse by themselves.
    if (!this.isStale()) await this.sync().catch(() => {});
  }

  private get limit(): number | undefined {
    const { concurrency } = this.origin;
    const adaptive = this.slowdowns.limit;
    return adaptive === undefined ? concurrency : Math.min(adaptive, concurrency ?? Infinity);
  }

  private isStale(): boolean {
    return monotonicNow() - this.semaphore.syncedAt > STALE_MS;
  }

  private usage(): Usage[] {
    return this.listener?.usage() ?? [];
  }

  /** Changes only when a sync would change the permits. */
  private demandOf(usage: readonly Usage[]): string {
    const demands = usage.map(({ slug, wanted, turns }) => {
      const { held, share } = this.semaphore.permits(slug);
      return `${slug} ${Math.min(wanted, this.limit ?? 0)} ${share < held && turns < held}`;
    });
    return demands.sort().join();
  }

  /** Calls that are chosen together share the answer. A later one cannot: the queue may have been paused since. */
  private readPause(): Promise<void> {
    if (this.readingPause === undefined) {
      this.readingPause = this.services.queues.isPaused(this.origin.name).then((paused) => {
        const resumed = this.queuePaused && !paused;
        this.queuePaused = paused;
        if (resumed) this.listener?.changed();
      });
      void Promise.resolve().then(() => {
        this.readingPause = undefined;
      });
    }
    return this.readingPause;
  }

  private pauseHere(ms: number): void {
    if (ms <= 0 || monotonicNow() + ms <= this.resumeAt) return;
    this.resumeAt = monotonicNow() + ms;
    clearTimeout(this.resumeTimer);
    // A timer can fire up to a millisecond early.
    this.resumeTimer = setTimeout(() => this.listener?.changed(), ms + 1).unref();
  }

  private syncInBackground(): void {
    if (this.nextSync !== undefined) return;
    this.sync().catch((error: ForewarmError) => this.listener?.failed(error));
  }

  /** One sync: trades permits, learns of pauses and the adaptive limit, and tells those whom that concerns. */
  private async exchange(): Promise<void> {
    const { id, notices, reports } = this.services;
    const { semaphore, slowdowns, limit } = this;
    const usage = this.usage();
    this.syncBegunAt = monotonicNow();
    this.notified = false;
    const syncing = semaphore.sync(usage, limit);
    this.lastDemand = this.demandOf(usage);
    const { pausedMs, adaptiveLimit, outOfDate } = await syncing;

    this.pauseHere(pausedMs);
    slowdowns.adopt(adaptiveLimit);
    if (this.pausedMs === 0 && totalOf(semaphore.others, 'waiting') > 0) slowdowns.noteQueueing();
    if (outOfDate.includes(id) || this.limit !== limit) this.syncInBackground();
    this.listener?.changed();

    const notice = { kind: 'limits', origin: this.origin.name } as const;
    const review = slowdowns.review(totalOf(semaphore.everyone, 'calling'));
    Promise.all([
      ...outOfDate.map((other) => other !== id && notices.to(other, notice)),
      review.then((changed) => (changed ? notices.toAll(notice) : 0)),
    ]).catch((error) => reports.failed(`sharing the limits of ${this.origin.name}`, error));
  }
}
