import type { Definition } from '../core/key.js';
import type { Params } from '../core/params.js';
import { Tally } from '../core/tally.js';
import type { Boards } from '../store/boards.js';

type Trouble = 'failures' | 'repeats';

const KEYS_PER_FLUSH = 64;

/** Counts the keys that fail or are loaded twice over, for the fleet's boards. */
export class Troubles {
  private readonly tallies = new Map<Definition, Record<Trouble, Tally>>();
  private readonly boards: Boards;

  constructor(boards: Boards) {
    this.boards = boards;
  }

  add(definition: Definition, trouble: Trouble, { name, params }: { name: string; params: Params }): void {
    const tallies = this.tallies.get(definition) ?? { failures: new Tally(), repeats: new Tally() };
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
