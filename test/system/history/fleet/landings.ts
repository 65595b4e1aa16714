import { now } from './journal.js';

/** A worker that cannot reach Redis never announces a landing. */
const GIVE_UP_MS = 15_000;

interface Pending {
  due: number;
  readonly landed: Promise<number | undefined>;
  settle(time?: number): void;
}

/** Tells by when a load was stored. Events do not say which load of a key landed, so all wait for the last. */
export class Landings {
  readonly #pending = new Map<string, Pending>();

  expect(key: string): Promise<number | undefined> {
    const pending = this.#pending.get(key) ?? this.#open(key);
    pending.due++;
    return pending.landed;
  }

  announce(key: string): void {
    const pending = this.#pending.get(key);
    if (pending && --pending.due === 0) pending.settle(now());
  }

  /** For a worker that has stopped, and will announce nothing more. */
  giveUp(): void {
    for (const pending of this.#pending.values()) pending.settle();
  }

  #open(key: string): Pending {
    let resolve: (time?: number) => void;
    const landed = new Promise<number | undefined>((settle) => {
      resolve = settle;
    });
    const settle = (time?: number) => {
      clearTimeout(timer);
      this.#pending.delete(key);
      resolve(time);
    };
    const timer = setTimeout(settle, GIVE_UP_MS);
    const pending = { due: 0, landed, settle };
    this.#pending.set(key, pending);
    return pending;
  }
}
