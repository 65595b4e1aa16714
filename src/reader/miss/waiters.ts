import { randomBytes } from 'node:crypto';
import { writerFingerprintOf } from '../../entries/header.js';
import { SchemaMismatch } from '../../entries/value-schema.js';
import type { ForewarmError } from '../../errors.js';
import type { Definition } from '../../keys/key.js';
import { parseReply } from '../../leases/replies.js';
import { readerChannel } from '../../queue/names.js';
import type { MissNotice } from '../../queue/notices.js';
import type { QueueServices } from '../../queue/services.js';
import { isOutOfMemory } from '../../redis/connection.js';
import type { RefreshRequests } from '../refresh-requests.js';
import { type Diagnosis, diagnose } from './diagnosis.js';
import { Polls } from './polls.js';
import { MissRequests } from './requests.js';
import { Stalls } from './stalls.js';
import type { Waiting } from './waiting.js';
import { Watch, type WatchServices } from './watch.js';

/** Every read of this process that waits for a load, by key, and the channel on which they are answered. */
export class Waiters {
  private readonly id = randomBytes(8).toString('hex');
  private readonly watches = new Map<string, Watch>();
  private readonly stalls = new Stalls();
  private readonly services: QueueServices;
  private readonly watchServices: WatchServices;
  private requestsMade = 0;
  private subscribing: Promise<void> | undefined;
  private subscribed = false;
  private closed: ForewarmError | undefined;

  /** `unserved` takes the misses of a key that no worker serves. */
  constructor(services: QueueServices, refreshes: RefreshRequests, unserved: (notice: MissNotice) => void) {
    const { connections, routes } = services;
    this.services = services;
    this.watchServices = {
      requests: new MissRequests(services, { reader: this.id, listening: () => this.listen(), unserved }),
      polls: new Polls(connections.cache),
      refreshes,
      stalls: this.stalls,
      redisTimeout: connections.cache.timeout,
      nextNumber: () => this.requestsMade + 1,
      newAddress: () => ({ reader: this.id, number: ++this.requestsMade }),
      hasBetterWorker: (definition, entry) => {
        const { fingerprint } = definition.values;
        return writerFingerprintOf(entry) !== fingerprint && routes.known(definition)?.schema === fingerprint;
      },
      diagnose: (definition) => this.diagnose(definition),
      watchCount: () => this.watches.size,
      done: (entryKey) => this.watches.delete(entryKey),
    };
  }

  add(read: Waiting, begunAt: number): void {
    if (this.closed) {
      read.reject(this.closed);
      return;
    }
    this.listen()?.catch(() => {});
    const { unreadable, definition } = read;
    // The only workers there are have written this entry, so a load would cost the origin a call for nothing.
    if (
      unreadable instanceof SchemaMismatch &&
      unreadable.wasWrittenUnder(this.services.routes.known(definition)?.schema)
    ) {
      read.reject(unreadable);
      return;
    }
    const watch = this.watches.getOrInsertComputed(
      read.entryKey,
      () => new Watch(read.entryKey, this.watchServices),
    );
    watch.add(read, begunAt);
  }

  diagnose(definition: Definition): Promise<Diagnosis> {
    return diagnose(definition, this.services.fleet, this.services.queues);
  }

  close(error: ForewarmError): void {
    this.closed = error;
    for (const watch of this.watches.values()) watch.failAll(error);
  }

  /**
   * Undefined once the first attempt to subscribe has ended. Polls make up for one that has failed, except on a
   * full Redis, which stores nothing for them to find. Then it rejects, and the next miss tries again.
   */
  private listen(): Promise<void> | undefined {
    const { connections, routes } = this.services;
    if (this.subscribed && !connections.subscriptions.refusedAsFull) return undefined;
    this.subscribing ??= Promise.allSettled([
      connections.subscriptions.listen(readerChannel(connections.names, this.id), {
        onMessage: (message) => this.receive(message),
        // A miss is not sent before the first subscription, so only the keys of a `warm` can have missed a reply.
        onSubscribed: () => this.wakeAll(!this.subscribed),
      }),
      routes.follow(connections, () => this.wakeAll(false)),
    ]).then(([own]) => {
      this.subscribed = true;
      this.subscribing = undefined;
      if (own.status === 'rejected' && isOutOfMemory(own.reason)) throw own.reason;
    });
    return this.subscribing;
  }

  private receive(message: Buffer): void {
    const reply = parseReply(message);
    if (reply.kind === 'value' || reply.kind === 'retry') this.stalls.loaded(reply.entryKey);
    this.watches.get(reply.entryKey)?.receive(reply);
  }

  private wakeAll(onlyWarming: boolean): void {
    for (const watch of this.watches.values()) if (!onlyWarming || !watch.urgent) watch.wake();
  }
}
