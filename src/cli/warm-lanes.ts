import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import type { Definition } from '../keys/key.js';
import type { KeyMatch } from '../keys/key-text.js';
import type { Reader, WarmCounts } from '../reader/interface.js';

interface Lane {
  readonly source: PassThrough;
  /** The line number of each key, by its position in the source. */
  readonly lines: number[];
  counts: WarmCounts;
}

export interface LaneListener {
  progressed(): void;
  failed(line: number, error: unknown): void;
}

const NONE: WarmCounts = { loaded: 0, absent: 0, failed: 0 };

/** Sorts a mixed list of keys into one `warm` call for each key definition. */
export class WarmLanes {
  private readonly lanes = new Map<Definition, Lane>();
  private readonly calls: Promise<void>[] = [];
  private readonly stopping = new AbortController();
  private readonly reader: Reader;
  private readonly listener: LaneListener;

  constructor(reader: Reader, listener: LaneListener) {
    this.reader = reader;
    this.listener = listener;
  }

  /** Aborts with the error of the first call that fails. */
  get signal(): AbortSignal {
    return this.stopping.signal;
  }

  get counts(): WarmCounts {
    const sum = (name: keyof WarmCounts): number =>
      [...this.lanes.values()].reduce((total, { counts }) => total + counts[name], 0);
    return { loaded: sum('loaded'), absent: sum('absent'), failed: sum('failed') };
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

  private open(definition: Definition): Lane {
    const lane: Lane = { source: new PassThrough({ objectMode: true }), lines: [], counts: NONE };
    const update = (counts: WarmCounts): void => {
      lane.counts = counts;
      this.listener.progressed();
    };
    const call = this.reader.warm(definition, lane.source.iterator({ destroyOnReturn: false }), {
      onProgress: update,
      onFailure: (error, index) => this.listener.failed(lane.lines[index] as number, error),
    });
    this.calls.push(call.then(update, (error) => this.stopping.abort(error)));
    this.lanes.set(definition, lane);
    return lane;
  }
}
