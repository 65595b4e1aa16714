import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { runInCleanContext } from '../../async-context.js';
import {
  CLOCK_MARGIN,
  HolderRegistry,
  LEASE_MS,
  type Renewal,
  splitMessage,
  VACANCY_MS,
} from '../../invalidation/local-copies/holder-registry.js';
import { type Notice, topicOf } from '../../invalidation/local-copies/notices.js';
import type { Reporter } from '../../observability/reporter.js';
import { primaries } from '../../redis/client.js';
import type { Connections } from '../../redis/connections.js';
import { monotonicNow } from '../../redis/monotonic.js';
import type { ChannelListener } from '../../redis/subscriptions.js';
import { clearTimeout, setTimeout } from '../../redis/timers.js';

const RENEW_AFTER_MS = 0.4 * LEASE_MS;
const RETRY_AFTER_MS = 100;

/** The copies that a lease covers. */
export interface HeldCopies {
  drop(notice: Notice): void;
  dropAll(): void;
  /** Runs beside each renewal, which counts only once it has succeeded. */
  review(): Promise<void>;
}

/**
 * A reader's right to serve its copies. While it lasts, writers tell this reader what they change and wait for
 * its answer. Only reads renew it, so an idle reader sends nothing. Times are on the monotonic clock.
 */
export class HolderLease {
  /** Until then a hit may ignore the lease. */
  renewAt = -Infinity;
  private endsAt = -Infinity;
  private retryAt = -Infinity;
  private renewing: Promise<void> | undefined;
  private attempts = 0;
  private registration: number | undefined;
  /** Every notice up to this number has been applied. */
  private seen = 0;
  /** For each topic, since when all writers announce their changes to it. Infinity until they do. */
  private readonly topics = new Map<string, number>();
  private readonly registeredTopics = new Set<string>();
  private sockets: readonly unknown[] = [];
  private idleTimer: NodeJS.Timeout | undefined;
  private closed = false;
  private readonly name = `${hostname()}:${process.pid}:${randomBytes(6).toString('hex')}`;
  private readonly registry: HolderRegistry;
  private readonly connections: Connections;
  private readonly copies: HeldCopies;
  private readonly reporter: Reporter;
  private readonly listener: ChannelListener = {
    onMessage: (message) => this.hear(message),
    // The next renewal brings whatever was missed.
    onSubscribed: () => {},
  };

  constructor(connections: Connections, copies: HeldCopies, reporter: Reporter) {
    this.registry = new HolderRegistry(() => connections.cache, connections.names);
    this.connections = connections;
    this.copies = copies;
    this.reporter = reporter;
  }

  /** Whether copies may be served now. Renews the lease in the background if that is due. */
  use(now: number): boolean {
    if (now >= this.renewAt) this.renewSoon();
    return now < this.endsAt;
  }

  /** Whether every write to these tags since `readAt` reaches this reader. If not, it sees to it that later ones do. */
  covers(tags: readonly string[], readAt: number): boolean {
    let covered = true;
    for (const tag of tags) {
      const topic = topicOf(tag);
      if (!this.topics.has(topic)) {
        this.topics.set(topic, Infinity);
        this.renewSoon();
      }
      covered &&= readAt > (this.topics.get(topic) as number);
    }
    return covered;
  }

  /** Drops the copies, and spares writers the wait for this reader. */
  async close(): Promise<void> {
    this.closed = true;
    this.copies.dropAll();
    await this.renewing;
    clearTimeout(this.idleTimer);
    // If this fails, the lease runs out.
    if (this.attempts > 0) await this.registry.remove(this.name).catch(() => {});
  }

  private renewSoon(): void {
    if (this.renewing !== undefined || this.closed || monotonicNow() < this.retryAt) return;
    this.renewAt = this.endsAt;
    this.renewing = runInCleanContext(() => this.renew())
      .catch((error) => {
        this.retryAt = monotonicNow() + RETRY_AFTER_MS;
        this.renewAt = Math.min(this.retryAt, this.endsAt);
        if (!this.closed) this.reporter.failed('renewing the lease on local copies', error);
      })
      .finally(() => {
        this.renewing = undefined;
        this.stopListeningWhenIdle();
      });
  }

  private async renew(): Promise<void> {
    clearTimeout(this.idleTimer);
    // A holder that cannot hear notices would make every write wait, so it takes no lease.
    await this.connections.subscriptions.listen(this.connections.names.copiesChannel, this.listener);
    do {
      const topics = [...this.topics.keys()];
      const sentAt = monotonicNow();
      const [renewal] = await Promise.all([
        this.registry.renew(this.name, ++this.attempts, topics, this.seen),
        this.copies.review(),
      ]);
      this.catchUp(renewal);
      this.register(topics);
      this.endsAt = sentAt + LEASE_MS * (1 - CLOCK_MARGIN);
      this.renewAt = sentAt + RENEW_AFTER_MS;
    } while (this.registeredTopics.size < this.topics.size);
  }

  private catchUp({ registration, sequence, missed }: Renewal): void {
    const moved = this.serversChanged();
    if (moved || registration !== this.registration || missed === undefined) {
      this.copies.dropAll();
      this.registration = registration;
      this.seen = sequence;
      this.registeredTopics.clear();
      for (const topic of this.topics.keys()) this.topics.set(topic, Infinity);
      return;
    }
    // The writers of what an idle holder missed have not waited for it.
    const awaited = monotonicNow() < this.endsAt;
    for (const notice of missed) this.apply(awaited ? notice : { ...notice, ack: undefined });
    this.seen = Math.max(this.seen, sequence);
  }

  /** A copy that was read from a primary as it was being replaced may lack a write whose notice has passed. */
  private serversChanged(): boolean {
    const before = this.sockets;
    this.sockets = primaries(this.connections.cache.client).map(({ stream }) => stream);
    return before.some((socket) => socket !== undefined && !this.sockets.includes(socket));
  }

  private register(topics: readonly string[]): void {
    const added = topics.filter((topic) => !this.registeredTopics.has(topic));
    if (added.length === 0) return;
    for (const topic of added) this.registeredTopics.add(topic);
    const { registration } = this;
    setTimeout(() => {
      if (this.closed || registration !== this.registration) return;
      for (const topic of added) this.topics.set(topic, monotonicNow());
    }, VACANCY_MS).unref();
  }

  private hear(message: Buffer): void {
    try {
      const [sequence, text] = splitMessage(message);
      this.apply(JSON.parse(text));
      if (sequence === this.seen + 1) this.seen = sequence;
    } catch {
      this.reporter.failed('reading a notice for local copies', 'it is not one that Forewarm sent');
    }
  }

  private apply(notice: Notice): void {
    if (!notice.tags.some((tag) => this.topics.has(topicOf(tag)))) return;
    this.copies.drop(notice);
    // If this fails, the writer waits out the lease.
    if (notice.ack !== undefined) this.registry.acknowledge(this.name, notice.ack).catch(() => {});
  }

  private stopListeningWhenIdle(): void {
    const { subscriptions } = this.connections;
    const stop = (): unknown => subscriptions.unlisten(this.connections.names.copiesChannel).catch(() => {});
    this.idleTimer = setTimeout(stop, LEASE_MS).unref();
  }
}
