import { LRUCache } from 'lru-cache';
import { type Definition, slugOf } from '../../keys/key.js';
import { Fleet } from '../../observability/fleet.js';
import { StandIns } from '../../observability/stand-ins.js';
import { Statistics } from '../../observability/statistics.js';
import { type Ranked, TopKeys } from '../../observability/top-keys.js';
import type { Connections } from '../../redis/connections.js';

/** A key that has not been read for this long is not worth a load. */
export const IDLE_MS = 60_000;
const TOP_KEYS = 2048;

/** One key definition that a worker serves. */
export interface PatternInUse {
  /** The writer may never have imported the real one. Undefined until a process has reported it. */
  readonly standIn: Definition | undefined;
  /** Its most read keys, by name. */
  readonly top: ReadonlyMap<string, Ranked>;
}

/** Tells a writer which keys are read, and how to have them loaded, from what the fleet reports. */
export class KeysInUse {
  /** Readers report once a second, so a burst of calls loses little by sharing one answer. */
  private readonly recent = new LRUCache<string, Promise<PatternInUse | undefined>>({ max: 1000, ttl: 100 });
  private readonly fleet: Fleet;
  private readonly topKeys: TopKeys;
  private readonly standIns: StandIns;

  constructor({ queue, names }: Connections) {
    this.fleet = new Fleet(queue, names);
    this.topKeys = new TopKeys(queue, names);
    this.standIns = new StandIns(new Statistics(queue, names));
  }

  /** Undefined if no worker could reload it. */
  of(slug: string): Promise<PatternInUse | undefined> {
    const found = this.recent.get(slug) ?? this.lookUp(slug);
    this.recent.set(slug, found, { noUpdateTTL: true });
    return found;
  }

  private async lookUp(slug: string): Promise<PatternInUse | undefined> {
    const [workers, standIns, top] = await Promise.all([
      this.fleet.workers(),
      this.standIns.all(),
      this.topKeys.top(slug, 'reads', { limit: TOP_KEYS, maxIdleMs: IDLE_MS }),
    ]);
    const served = workers.some(({ handlers }) =>
      handlers.some((key) => slugOf(key.pattern, key.version) === slug),
    );
    if (!served) return undefined;
    return {
      standIn: standIns.find((definition) => definition.slug === slug),
      top: new Map(top.map((key) => [key.name, key])),
    };
  }
}
