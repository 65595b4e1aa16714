import { LRUCache } from 'lru-cache';
import type { LoadRequest } from '../load-request.js';

/** Once its oldest miss has waited this long, a queue is a backlog. */
const BACKLOG_AFTER_MS = 200;
const NEWEST_EVERY = 3;
/** A reader's repeat of its request names the same deadline, give or take its time on the network. */
const SAME_DEADLINE_MS = 100;

/** The waiting requests of one pattern and urgency, one per key. */
export class RequestQueue {
  /** Only for its order, which can be walked from both ends. It never evicts. */
  private readonly requests = new LRUCache<string, LoadRequest>({
    maxSize: Number.MAX_SAFE_INTEGER,
    sizeCalculation: () => 1,
  });
  private turnsInBacklog = 0;

  get size(): number {
    return this.requests.size;
  }

  get oldest(): LoadRequest | undefined {
    return this.size === 0 ? undefined : (this.requests.rvalues().next().value as LoadRequest);
  }

  has(name: string): boolean {
    return this.requests.has(name);
  }

  add(request: LoadRequest): void {
    const queued = this.requests.peek(request.name);
    if (queued === undefined) {
      this.requests.set(request.name, request);
      return;
    }
    for (const requester of request.requesters) {
      const reader = requester.replyTo?.reader;
      const repeats = request.urgency === 'miss' && reader !== undefined;
      if (repeats) queued.requesters = queued.requesters.filter(({ replyTo }) => replyTo?.reader !== reader);
      queued.requesters.push(requester);
    }
    // A new read of a queued key makes it as new as that read.
    if (request.deadline > queued.deadline + SAME_DEADLINE_MS) {
      queued.askedAt = request.askedAt;
      this.requests.get(request.name);
    }
    queued.seen = request.seen;
    queued.deadline = Math.max(queued.deadline, request.deadline);
    queued.wantedUntil = Math.max(queued.wantedUntil, request.wantedUntil);
  }

  /**
   * Oldest first, unless misses have a backlog. Then every third turn goes to the newest, so that a burst does
   * not hold up the reads after it. Under overload every turn does: the readers of the oldest are about to leave.
   */
  take(count: number, now: number, overloaded = false): LoadRequest[] {
    const oldest = count > 0 ? this.oldest : undefined;
    if (oldest === undefined) return [];
    const backlog = oldest.urgency === 'miss' && now - oldest.askedAt > BACKLOG_AFTER_MS;
    const newestFirst = backlog && (overloaded || this.turnsInBacklog % NEWEST_EVERY === 0);
    this.turnsInBacklog = backlog ? this.turnsInBacklog + 1 : 0;
    const taken: LoadRequest[] = [];
    for (const request of newestFirst ? this.requests.values() : this.requests.rvalues()) {
      if (taken.push(request as LoadRequest) === count) break;
    }
    for (const { name } of taken) this.requests.delete(name);
    return taken;
  }

  /** Removes the oldest requests for as long as they match. */
  removeOldest(matches: (request: LoadRequest) => boolean): LoadRequest[] {
    const removed: LoadRequest[] = [];
    for (let request = this.oldest; request !== undefined && matches(request); request = this.oldest) {
      this.requests.delete(request.name);
      removed.push(request);
    }
    return removed;
  }

  removeAll(matches: (request: LoadRequest) => boolean): LoadRequest[] {
    const removed = this.size === 0 ? [] : ([...this.requests.rvalues()] as LoadRequest[]).filter(matches);
    for (const { name } of removed) this.requests.delete(name);
    return removed;
  }
}
