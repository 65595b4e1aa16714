import type { ForewarmError } from '../errors.js';
import type { Definition } from '../keys/key.js';
import type { Params } from '../keys/params.js';
import { TopKCounter } from './top-k-counter.js';
import type { TopKeys } from './top-keys.js';

type FailureRanking = 'failures' | 'repeats';

interface FailedLoad {
  readonly name: string;
  readonly params: Params;
  /** Kept in the ranking, which outlasts the key's backoff. */
  readonly error?: ForewarmError | undefined;
}

const KEYS_PER_FLUSH = 64;

/** Counts the keys that fail or are loaded twice over, for the fleet's top keys. */
export class FailureCounts {
  private readonly counters = new Map<Definition, Record<FailureRanking, TopKCounter>>();
  private readonly topKeys: TopKeys;

  constructor(topKeys: TopKeys) {
    this.topKeys = topKeys;
  }

  add(definition: Definition, ranking: FailureRanking, { name, params, error }: FailedLoad): void {
    const counters = this.counters.get(definition) ?? {
      failures: new TopKCounter(),
      repeats: new TopKCounter(),
    };
    this.counters.set(definition, counters);
    counters[ranking].add(name, params, 1);
    if (error) counters[ranking].noteError(name, `${error.code} ${error.message}`);
  }

  flush(): Promise<unknown> {
    return Promise.all(
      Array.from(this.counters, ([definition, counters]) =>
        this.topKeys.addTop(definition, counters, KEYS_PER_FLUSH),
      ),
    );
  }
}
