import type { Definition } from '../keys/key.js';
import type { Params } from '../keys/params.js';
import { TopKCounter } from './top-k-counter.js';
import type { TopKeys } from './top-keys.js';

type Trouble = 'failures' | 'repeats';

const KEYS_PER_FLUSH = 64;

/** Counts the keys that fail or are loaded twice over, for the fleet's boards. */
export class FailureCounts {
  private readonly tallies = new Map<Definition, Record<Trouble, TopKCounter>>();
  private readonly boards: TopKeys;

  constructor(boards: TopKeys) {
    this.boards = boards;
  }

  add(definition: Definition, trouble: Trouble, { name, params }: { name: string; params: Params }): void {
    const tallies = this.tallies.get(definition) ?? {
      failures: new TopKCounter(),
      repeats: new TopKCounter(),
    };
    this.tallies.set(definition, tallies);
    tallies[trouble].add(name, params, 1);
  }

  flush(): Promise<unknown> {
    return Promise.all(
      Array.from(this.tallies, ([definition, tallies]) =>
        this.boards.addTop(definition, tallies, KEYS_PER_FLUSH),
      ),
    );
  }
}
