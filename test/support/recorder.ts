import { type Gate, gate } from './gate.js';

/** Keeps everything that it is given, so that a test can wait for an item without racing it. */
export class Recorder<T> {
  readonly all: T[] = [];
  readonly #taken = new Set<number>();
  #arrival: Gate<void> = gate();

  readonly record = (item: T): void => {
    this.all.push(item);
    this.#arrival.open();
    this.#arrival = gate();
  };

  /** The oldest match that no earlier call returned, whether it came already or is yet to come. */
  next<S extends T>(matches: (item: T) => item is S): Promise<S>;
  next(matches?: (item: T) => boolean): Promise<T>;
  async next(matches: (item: T) => boolean = () => true): Promise<T> {
    for (let index = 0; ; index++) {
      if (index === this.all.length) await this.#arrival.opened;
      const item = this.all[index] as T;
      if (this.#taken.has(index) || !matches(item)) continue;
      this.#taken.add(index);
      return item;
    }
  }
}
