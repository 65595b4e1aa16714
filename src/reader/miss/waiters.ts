import type { ForewarmError } from '../../errors.js';
import type { WakeListener } from './polls.js';
import type { Waiting } from './waiting.js';
import { Watch, type WatchServices } from './watch.js';

/** Every read of this process that waits for a worker, by key. */
export class Waiters implements WakeListener {
  readonly diagnose: WatchServices['diagnose'];
  private readonly watches = new Map<string, Watch>();
  private readonly services: WatchServices;
  private closed: ForewarmError | undefined;

  constructor(services: Omit<WatchServices, 'done'>) {
    this.diagnose = services.diagnose;
    this.services = { ...services, done: (entryKey) => this.watches.delete(entryKey) };
  }

  add(read: Waiting, begunAt: number): void {
    if (this.closed) {
      read.reject(this.closed);
      return;
    }
    let watch = this.watches.get(read.entryKey);
    if (watch === undefined) {
      watch = new Watch(read.entryKey, this.services);
      this.watches.set(read.entryKey, watch);
    }
    watch.add(read, begunAt);
  }

  wake(entryKey: string): void {
    this.watches.get(entryKey)?.wake();
  }

  wakeAll(): void {
    for (const watch of this.watches.values()) watch.wake();
  }

  close(error: ForewarmError): void {
    this.closed = error;
    for (const watch of this.watches.values()) watch.failAll(error);
  }
}
