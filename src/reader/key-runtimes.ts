import { type Definition, definitionOf, type Key } from '../keys/key.js';
import type { ValueReader } from '../keys/reads.js';
import type { Loader } from '../origins/handler.js';
import type { InputSource } from '../origins/inputs/call-inputs.js';
import { MemoryWaitGraph } from '../origins/inputs/wait-graph.js';
import { closedError } from '../redis/connection.js';
import type { Connections } from '../redis/connections.js';
import { Traffic, type TrafficMeter } from './hit/traffic.js';
import type { KeyRuntime, Services } from './key-runtime.js';
import { createHolder, type Holder } from './local/holder.js';
import { LocalCache } from './local/local-cache.js';
import { Fallback } from './miss/fallback.js';

export interface KeyRuntimesOptions {
  readonly services: Services;
  readonly connections: Connections;
  readonly meter: TrafficMeter;
  readonly fallbackHandlers: ReadonlyMap<string, Loader>;
  readonly localMaxBytes: number;
  readonly redisTimeout: number;
  /** What fallback handlers read their inputs through. */
  readonly reader: ValueReader;
}

/** What a reader keeps for each key definition, made on first use. */
export class KeyRuntimes {
  private readonly known = new WeakMap<Key, KeyRuntime>();
  /** Runs of reads of one key definition are common, and a comparison is cheaper than a lookup. */
  private last: KeyRuntime | undefined = undefined;
  private closed = false;
  private readonly holder: Holder;
  /** By origin. */
  private readonly fallbacks = new Map<string, Fallback>();
  private readonly fallbackInputs: InputSource;
  private readonly options: KeyRuntimesOptions;

  constructor(options: KeyRuntimesOptions) {
    this.options = options;
    this.fallbackInputs = {
      prefix: options.connections.names.prefix,
      graph: new MemoryWaitGraph(),
      reader: () => options.reader,
    };
    this.holder = createHolder(options.connections, options.localMaxBytes, options.services.reporter);
  }

  /** Undefined before its first use. Never throws. */
  find(key: Key): KeyRuntime | undefined {
    const { last } = this;
    if (last !== undefined && last.definition === key) return last;
    this.last = this.known.get(key);
    return this.last;
  }

  of(key: Key): KeyRuntime {
    if (this.closed) throw closedError();
    return this.find(key) ?? this.create(definitionOf(key));
  }

  /** Resolves once writers no longer wait for this reader's local copies. */
  close(): Promise<void> {
    this.closed = true;
    for (const fallback of this.fallbacks.values()) fallback.close(closedError());
    return this.holder.lease.close();
  }

  private create(definition: Definition): KeyRuntime {
    const { services, connections, meter, localMaxBytes } = this.options;
    const { reads, refreshes, waiters, reporter } = services;
    const traffic = new Traffic(definition, meter);
    const counters = reporter.countersOf(definition);
    const runtime: KeyRuntime = {
      reads,
      refreshes,
      waiters,
      reporter,
      definition,
      entryKeyOf: connections.names.entries(definition),
      entryBytes: 0,
      counters,
      traffic,
      fallback: this.fallbackOf(definition),
      local:
        definition.policy.local > 0 && localMaxBytes > 0
          ? new LocalCache(definition, { ...this.holder, reads, traffic, counters })
          : undefined,
    };
    this.known.set(definition, runtime);
    return runtime;
  }

  private fallbackOf({ id, origin }: Definition): KeyRuntime['fallback'] {
    const { fallbackHandlers, services, redisTimeout } = this.options;
    const handler = fallbackHandlers.get(id);
    if (handler === undefined) return undefined;
    const loads = this.fallbacks.getOrInsertComputed(
      origin.name,
      () => new Fallback(origin, services.reporter, this.fallbackInputs),
    );
    return { handler, loads, spareMs: redisTimeout };
  }
}
