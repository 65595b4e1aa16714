import { type Definition, definitionOf, type Key } from '../keys/key.js';
import type { ValueReader } from '../keys/reads.js';
import type { Loader } from '../origins/handler.js';
import type { InputSource } from '../origins/inputs/call-inputs.js';
import { MemoryWaitGraph } from '../origins/inputs/wait-graph.js';
import { closedError } from '../redis/connection.js';
import type { Connections } from '../redis/connections.js';
import type { Binding, Services } from './binding.js';
import { Traffic, type TrafficMeter } from './hit/traffic.js';
import { createHolder, type Holder } from './local/holder.js';
import { LocalCache } from './local/local-cache.js';
import { Fallback } from './miss/fallback.js';

export interface BindingsOptions {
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
export class Bindings {
  private readonly known = new WeakMap<Key, Binding>();
  /** Runs of reads of one key definition are common, and a comparison is cheaper than a lookup. */
  private last: Binding | undefined = undefined;
  private closed = false;
  private readonly holder: Holder;
  /** By origin. */
  private readonly fallbacks = new Map<string, Fallback>();
  private readonly fallbackInputs: InputSource;
  private readonly options: BindingsOptions;

  constructor(options: BindingsOptions) {
    this.options = options;
    this.fallbackInputs = {
      prefix: options.connections.names.prefix,
      graph: new MemoryWaitGraph(),
      reader: () => options.reader,
    };
    this.holder = createHolder(options.connections, options.localMaxBytes, options.services.reporter);
  }

  /** Undefined before its first use. Never throws. */
  find(key: Key): Binding | undefined {
    const { last } = this;
    if (last !== undefined && last.definition === key) return last;
    this.last = this.known.get(key);
    return this.last;
  }

  of(key: Key): Binding {
    if (this.closed) throw closedError();
    return this.find(key) ?? this.create(definitionOf(key));
  }

  /** Resolves once writers no longer wait for this reader's local copies. */
  close(): Promise<void> {
    this.closed = true;
    for (const fallback of this.fallbacks.values()) fallback.close(closedError());
    return this.holder.lease.close();
  }

  private create(definition: Definition): Binding {
    const { services, connections, meter, localMaxBytes } = this.options;
    const { reads, asks, waiters, reporter } = services;
    const traffic = new Traffic(definition, meter);
    const counters = reporter.countersOf(definition);
    const binding: Binding = {
      reads,
      asks,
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
    this.known.set(definition, binding);
    return binding;
  }

  private fallbackOf({ id, origin }: Definition): Binding['fallback'] {
    const { fallbackHandlers, services, redisTimeout } = this.options;
    const handler = fallbackHandlers.get(id);
    if (handler === undefined) return undefined;
    const loads =
      this.fallbacks.get(origin.name) ?? new Fallback(origin, services.reporter, this.fallbackInputs);
    this.fallbacks.set(origin.name, loads);
    return { handler, loads, spareMs: redisTimeout };
  }
}
