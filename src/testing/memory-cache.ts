import { randomUUID } from 'node:crypto';
import { type Prepared, prepare } from '../entries/pending-entry.js';
import { ForewarmError } from '../errors.js';
import type { Target } from '../invalidation/inherited-tags.js';
import type { Definition } from '../keys/key.js';
import { type Params, unpackParams } from '../keys/params.js';
import type { ValueReader } from '../keys/reads.js';
import type { Loader } from '../origins/handler.js';
import { MemoryWaitGraph } from '../origins/inputs/wait-graph.js';
import type { KeyToLoad } from '../origins/origin-call.js';
import type { InvalidateOptions, InvalidationCounts } from '../reader/interface.js';
import { IDLE_MS } from '../reader/writes/keys-in-use.js';
import { keyTargets } from '../reader/writes/writes.js';
import { closedError } from '../redis/connection.js';
import { MemoryEntry, writtenBy } from './memory-entry.js';
import { MemoryKey } from './memory-key.js';
import { MemoryLoads } from './memory-loads.js';

/** What Redis and a fleet of workers are to a real reader. */
export class MemoryCache {
  /** Tells this cache's handlers from another's, as a key prefix does on Redis. */
  readonly prefix = randomUUID();
  private readonly keys = new Map<string, MemoryKey>();
  private readonly loads: MemoryLoads;
  /** By definition id. */
  private readonly handlers: ReadonlyMap<string, Loader>;
  private closed = false;

  /** Handlers read their inputs through `reader`. */
  constructor(handlers: ReadonlyMap<string, Loader>, reader: ValueReader) {
    this.loads = new MemoryLoads({ prefix: this.prefix, graph: new MemoryWaitGraph(), reader: () => reader });
    this.handlers = handlers;
  }

  throwIfClosed(): void {
    if (this.closed) throw closedError();
  }

  key(definition: Definition, params: Params): MemoryKey {
    const name = definition.naming.name(params);
    const id = idOf(definition, name);
    let key = this.keys.get(id);
    if (key === undefined) {
      // As on their way to a worker, so that a handler never holds the caller's own objects.
      const packed = definition.naming.pack(params);
      const served = this.handlers.get(definition.id)?.key ?? definition;
      key = new MemoryKey(served, name, (reason, previous, depth) =>
        this.load(served, { name, params: unpackParams(packed), reason, previous }, depth),
      );
      this.keys.set(id, key);
    }
    return key;
  }

  /** For calls that report invalid params beside the results of the others. */
  keyOrRefusal(definition: Definition, input: unknown): MemoryKey | ForewarmError {
    try {
      return this.key(definition, definition.naming.parse(input));
    } catch (refusal) {
      return refusal as ForewarmError;
    }
  }

  set(definition: Definition, params: Params, value: unknown): void {
    const key = this.key(definition, params);
    const entry = new MemoryEntry(definition, key.name, prepare(definition, params, value));
    void this.invalidate(keyTargets(definition, params, true), {});
    key.store(entry);
  }

  /** Every entry is removed or marked before this returns, so calls take effect in their order. */
  async invalidate(targets: readonly Target[], { reload }: InvalidateOptions): Promise<InvalidationCounts> {
    const written = writtenBy(targets);
    const named = new Set(
      targets.map((target) =>
        'name' in target && target.name !== undefined ? idOf(target.definition, target.name) : '',
      ),
    );
    const outcomes: ('removed' | Promise<'reloaded' | 'removed'>)[] = [];
    for (const [id, key] of this.keys) {
      const entry = key.noteWrite(written);
      if (entry === undefined) continue;
      if (reload && (named.has(id) || Date.now() - key.lastReadAt <= IDLE_MS)) {
        outcomes.push(key.reload(entry));
      } else {
        key.remove();
        outcomes.push('removed');
      }
    }
    const counts = { removed: 0, reloaded: 0 };
    for (const outcome of outcomes) counts[await outcome]++;
    return counts;
  }

  async idle(): Promise<void> {
    for (;;) {
      const loads = [...this.keys.values()].flatMap(({ loading }) => loading ?? []);
      if (loads.length === 0) return;
      await Promise.all(loads);
    }
  }

  close(): Promise<void> {
    this.closed = true;
    this.loads.abort('the load was aborted');
    return this.idle();
  }

  private async load(
    { id, pattern, version }: Definition,
    key: KeyToLoad,
    depth: number | undefined,
  ): Promise<Prepared> {
    this.throwIfClosed();
    const handler = this.handlers.get(id);
    if (handler === undefined) {
      throw new ForewarmError(
        'WAIT_TIMEOUT',
        `No value for ${key.name}: no handler serves ${pattern} (version ${version}). Add one to handlers, or set the value`,
      );
    }
    const result = await this.loads.load(handler, key, depth);
    if (result.kind === 'loaded') return result;
    throw result.kind === 'cancelled' ? closedError() : result.error;
  }
}

function idOf(definition: Definition, name: string): string {
  return JSON.stringify([definition.id, name]);
}
