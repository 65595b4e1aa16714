import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import type { Definition } from '../../keys/key.js';
import type { KeyMatch } from '../../keys/key-text.js';

export type Counts<Name extends string> = Readonly<Record<Name, number>>;

export interface LaneListener<Name extends string> {
  progressed(counts: Counts<Name>): void;
  /** `index` is the key's position among the call's inputs. */
  failed(error: unknown, index: number): void;
}

/** What to do with a list of keys: a reader's call, such as `warm`, that takes many params of one definition. */
export interface BulkCall<Name extends string> {
  /** The counts before anything has been done. */
  readonly none: Counts<Name>;
  start(
    definition: Definition,
    inputs: AsyncIterable<unknown>,
    listener: LaneListener<Name>,
  ): Promise<Counts<Name>>;
}

interface Lane<Name extends string> {
  readonly source: PassThrough;
  /** The line number of each key, by its position in the source. */
  readonly lines: number[];
  counts: Counts<Name>;
}

interface Listener {
  progressed(): void;
  failed(line: number, error: unknown): void;
}

/** Sorts a mixed list of keys into one bulk call for each key definition. */
export class Lanes<Name extends string> {
  private readonly lanes = new Map<Definition, Lane<Name>>();
  private readonly calls: Promise<void>[] = [];
  private readonly stopping = new AbortController();
  private readonly call: BulkCall<Name>;
  private readonly listener: Listener;

  constructor(call: BulkCall<Name>, listener: Listener) {
    this.call = call;
    this.listener = listener;
  }

  /** Aborts with the error of the first call that fails. */
  get signal(): AbortSignal {
    return this.stopping.signal;
  }

  get counts(): Counts<Name> {
    const sum: Record<Name, number> = { ...this.call.none };
    for (const { counts } of this.lanes.values()) {
      for (const name of Object.keys(sum) as Name[]) sum[name] += counts[name];
    }
    return sum;
  }

  /** Resolves when there is room for the next key. */
  async add({ definition, input }: KeyMatch, line: number): Promise<void> {
    const { source, lines } = this.lanes.get(definition) ?? this.open(definition);
    lines.push(line);
    if (!source.write(input)) await once(source, 'drain', { signal: this.signal });
  }

  async finish(): Promise<void> {
    for (const { source } of this.lanes.values()) source.end();
    await Promise.all(this.calls);
  }

  private open(definition: Definition): Lane<Name> {
    const lane: Lane<Name> = {
      source: new PassThrough({ objectMode: true }),
      lines: [],
      counts: this.call.none,
    };
    const progressed = (counts: Counts<Name>): void => {
      lane.counts = counts;
      this.listener.progressed();
    };
    const call = this.call.start(definition, lane.source.iterator({ destroyOnReturn: false }), {
      progressed,
      failed: (error, index) => this.listener.failed(lane.lines[index] as number, error),
    });
    this.calls.push(call.then(progressed, (error) => this.stopping.abort(error)));
    this.lanes.set(definition, lane);
    return lane;
  }
}
