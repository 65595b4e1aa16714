import { type Definition, definitionId } from '../keys/key.js';
import type { Fleet, ServedKey, WorkerRecord } from '../observability/fleet.js';
import type { Connections } from '../redis/connections.js';
import { monotonicNow } from '../redis/monotonic.js';
import { fleetChannel } from './names.js';

/** Workers announce that they start and stop, so this only bounds what a lost message or a crash costs. */
const REFRESH_MS = 2000;

/** Where one key definition's misses go. */
export interface Route {
  /** Those with the reader's value schema if there are any, and otherwise those with the newest. */
  readonly workers: readonly string[];
  readonly batchSize: number;
  /** The fingerprint of their value schema. */
  readonly schema: string;
  /** That of the worker which started last. */
  readonly newestSchema: string;
}

/** Which workers serve which keys: this process's copy of the fleet's list. */
export class Routes {
  private served = new Map<string, { worker: string; key: ServedKey }[]>();
  private routes = new WeakMap<Definition, Route | undefined>();
  private listedAt = -Infinity;
  private listing: Promise<void> | undefined;
  private readonly fleet: Fleet;

  constructor(fleet: Fleet) {
    this.fleet = fleet;
  }

  /** By the last list, which it renews in the background. Undefined if that has no worker for the key. */
  known(definition: Definition): Route | undefined {
    // A failure is reported to the first caller that cannot do without an answer.
    if (monotonicNow() - this.listedAt > REFRESH_MS) this.refresh().catch(() => {});
    if (!this.routes.has(definition)) this.routes.set(definition, this.routeOf(definition));
    return this.routes.get(definition);
  }

  /** Looks again before it says that no worker serves the key. */
  async find(definition: Definition): Promise<Route | undefined> {
    if (this.known(definition) === undefined) await this.refresh();
    return this.known(definition);
  }

  /** Whether a worker that started later than any with this value schema has another one. */
  isSuperseded(definition: Definition): boolean {
    const route = this.known(definition);
    return route !== undefined && route.newestSchema !== definition.values.fingerprint;
  }

  /** Reloads the list whenever a worker starts or stops, and then calls `onChange`. */
  follow({ subscriptions, names }: Connections, onChange = (): void => {}): Promise<void> {
    // The list is also renewed by age, so a failure here only makes that later.
    const onMessage = (): void => void this.reload().then(onChange, () => {});
    return subscriptions.listen(fleetChannel(names), { onMessage, onSubscribed: () => {} });
  }

  reload(): Promise<void> {
    this.fleet.forget();
    this.listing = undefined;
    return this.refresh();
  }

  private refresh(): Promise<void> {
    if (this.listing !== undefined) return this.listing;
    this.listedAt = monotonicNow();
    const listing: Promise<void> = this.fleet
      .workers()
      .then((workers) => {
        if (this.listing === listing) this.index(workers);
      })
      .finally(() => {
        if (this.listing === listing) this.listing = undefined;
      });
    this.listing = listing;
    return listing;
  }

  private index(workers: readonly WorkerRecord[]): void {
    this.served = new Map();
    this.routes = new WeakMap();
    for (const { id: worker, handlers } of workers.toSorted((a, b) => a.startedAt - b.startedAt)) {
      // A worker of 0.1.0 names no schema, and does not listen for misses.
      for (const key of handlers.filter(({ schema }) => schema !== undefined)) {
        const id = definitionId(key.pattern, key.version);
        this.served.getOrInsert(id, []).push({ worker, key });
      }
    }
  }

  private routeOf({ id, origin, values }: Definition): Route | undefined {
    const all = this.served.get(id)?.filter(({ key }) => key.origin === origin.name) ?? [];
    const newest = all.at(-1)?.key;
    if (newest === undefined) return undefined;
    const best = all.findLast(({ key }) => key.schema === values.fingerprint)?.key ?? newest;
    return {
      workers: all.filter(({ key }) => key.schema === best.schema).map(({ worker }) => worker),
      batchSize: best.batchSize ?? 1,
      schema: best.schema ?? '',
      newestSchema: newest.schema ?? '',
    };
  }
}
