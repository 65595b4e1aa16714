import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { settlesWithin } from '../../deadline.js';
import { Batcher } from '../../redis/batcher.js';
import { isOutOfMemory } from '../../redis/connection.js';
import type { Connections } from '../../redis/connections.js';
import type { ChannelListener, Subscriptions } from '../../redis/subscriptions.js';
import { type Target, tagsReachedBy } from '../inherited-tags.js';
import { HeldTopics } from './held-topics.js';
import { HolderRegistry, NOTICE_LIMITS, type Published, splitMessage } from './holder-registry.js';
import { topicOfTarget } from './notices.js';

/** A holder that takes longer than this to acknowledge is reported as delaying writes. */
const SLOW_ACK_MS = 100;

/** The holders that have acknowledged one notice. Some may do so before Redis has said which are concerned. */
class Acknowledgements {
  private readonly names = new Set<string>();
  private readonly waiting = new Map<string, () => void>();

  add(name: string): void {
    this.names.add(name);
    this.waiting.get(name)?.();
  }

  /** Settles once that holder has acknowledged, or after `ms`. */
  async from(name: string, ms: number): Promise<void> {
    if (ms <= 0 || this.names.has(name)) return;
    await settlesWithin(new Promise<void>((resolve) => this.waiting.set(name, resolve)), ms);
  }
}

/** The writers' side of local copies: it ends a write by making sure that no process serves what it changed. */
export class CopyInvalidator {
  private readonly writer = randomUUID();
  private lastNoticeId = 0;
  private readonly awaited = new Map<number, Acknowledgements>();
  private readonly ackChannel: string;
  private readonly registry: HolderRegistry;
  private readonly heldTopics: HeldTopics;
  private readonly subscriptions: Subscriptions;
  /** The wait for holders comes wrapped, so that it does not keep later notices from being sent. */
  private readonly notices = new Batcher<string, { dropped: Promise<void> }>(async (tags) => {
    const sent = await this.publish(tags);
    return tags.map(() => sent);
  }, NOTICE_LIMITS);
  private readonly listener: ChannelListener = {
    onMessage: (message) => {
      const [id, name] = splitMessage(message);
      this.awaited.get(id)?.add(name);
    },
    onSubscribed: () => {},
  };

  constructor({ cacheWrites, names, subscriptions }: Connections) {
    // On the connection of the writes, so that during a failover a notice goes to the server that has the change.
    this.registry = new HolderRegistry(() => cacheWrites.plain, names);
    this.heldTopics = new HeldTopics(this.registry);
    this.subscriptions = subscriptions;
    this.ackChannel = names.ackChannel(this.writer);
  }

  /**
   * Settles as `write` does, once every copy that its targets concern is dropped or past its lease. That takes at
   * most one lease. Call it as the write begins: it then finds out meanwhile whether there are any holders.
   */
  async after<Result>(targets: readonly Target[], write: Promise<Result>): Promise<Result> {
    const topics = [...new Set(targets.map(topicOfTarget))];
    this.heldTopics.askAhead(topics);
    let result: Result;
    try {
      result = await write;
    } catch (error) {
      // It may have applied all the same. Only on a full Redis is that promised, and worth the caller's wait.
      const dropping = this.drop(targets, topics).catch(() => {});
      if (isOutOfMemory(error)) await dropping;
      throw error;
    }
    await this.drop(targets, topics);
    return result;
  }

  private async drop(targets: readonly Target[], topics: readonly string[]): Promise<void> {
    if (!(await this.heldTopics.includeAny(topics))) return;
    const sent = await Promise.all(targets.flatMap(tagsReachedBy).map((tag) => this.notices.add(tag)));
    await Promise.all(sent.map(({ dropped }) => dropped));
  }

  private async publish(tags: readonly string[]): Promise<{ dropped: Promise<void> }> {
    const { writer, registry } = this;
    // A writer that cannot listen is still safe: it waits out the leases.
    await this.subscriptions.listen(this.ackChannel, this.listener).catch(() => {});
    const id = ++this.lastNoticeId;
    const acknowledgements = new Acknowledgements();
    this.awaited.set(id, acknowledgements);
    const publishing = registry.publish({
      kind: 'invalidated',
      tags: [...new Set(tags)],
      ack: { writer, id },
    });
    const dropped = publishing
      .then((published) => this.waitFor(published, acknowledgements))
      .finally(() => this.awaited.delete(id));
    // The failure reaches the callers through `publishing`.
    dropped.catch(() => {});
    await publishing;
    return { dropped };
  }

  /** A holder that renews meanwhile gets the notice with its new lease, so only the one that it has now counts. */
  private async waitFor(
    { unsettledMs, concerned }: Published,
    acknowledgements: Acknowledgements,
  ): Promise<void> {
    if (concerned.length === 0) this.heldTopics.forget();
    const begunAt = performance.now();
    const waits = concerned.map(async ({ name, leaseLeftMs }) => {
      await acknowledgements.from(name, leaseLeftMs);
      if (performance.now() - begunAt > SLOW_ACK_MS) this.registry.countDelay(name).catch(() => {});
    });
    if (unsettledMs > 0) waits.push(sleep(unsettledMs));
    await Promise.all(waits);
  }
}
