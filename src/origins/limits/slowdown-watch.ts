import { randomUUID } from 'node:crypto';
import type { OriginKeys } from '../../queue/names.js';
import type { Connection } from '../../redis/connection.js';
import { monotonicNow } from '../../redis/monotonic.js';
import { runScript } from '../../redis/scripts.js';
import { type AdaptiveLimit, Baselines, nextLimit } from './adaptive-limit.js';

const MOST_UNSENT = 48;
/** An origin counts as under pressure for this long after a request last had to wait. */
const CALM_AFTER_MS = 1000;

/** `id` tells one limit from the next, so that each call is judged under the one that it began in. */
type StoredLimit = AdaptiveLimit & { readonly id?: string };

/** Times this process's calls to an origin, pools that with the fleet's, and applies `nextLimit` in Redis. */
export class SlowdownWatch {
  private stored: StoredLimit = {};
  private storedText = '';
  /** Each is the id of a limit, a space and a slowdown. */
  private unsent: string[] = [];
  private queuedAt = -Infinity;
  private readonly baselines = new Baselines();
  private readonly connection: Connection;
  private readonly keys: OriginKeys;

  constructor(connection: Connection, keys: OriginKeys) {
    this.connection = connection;
    this.keys = keys;
  }

  get limit(): number | undefined {
    return this.stored.limit;
  }

  /** Takes the limit that Redis holds. */
  adopt(text: string): void {
    if (text === this.storedText) return;
    this.storedText = text;
    this.stored = text === '' ? {} : JSON.parse(text);
    if (this.stored.rebase) this.baselines.forget();
  }

  noteQueueing(): void {
    this.queuedAt = monotonicNow();
  }

  /** Call it as a call begins, and call its result with the call's duration. */
  time(slug: string, keys: number): (ms: number) => void {
    const { id = '' } = this.stored;
    return (ms) => {
      const calm = this.limit === undefined && !this.queueing;
      const slowdown = this.baselines.observe(slug, keys, ms, calm);
      if (calm || slowdown === undefined || this.unsent.length >= MOST_UNSENT) return;
      this.unsent.push(`${id} ${slowdown.toFixed(2)}`);
    };
  }

  /** Tells whether it has changed the limit. `running` is how many calls the fleet is making. */
  async review(running: number): Promise<boolean> {
    if (this.unsent.length === 0) return false;
    const { adaptiveLimit, slowdowns } = this.keys;
    const { stored, storedText, queueing } = this;
    const pooled = await runScript<string[]>(this.connection, 'poolSlowdowns', {
      keys: [slowdowns],
      args: this.unsent.splice(0),
    });
    const samples = pooled.map((sample) => sample.split(' '));
    const slowdownsOf = (current: boolean): number[] =>
      samples
        .filter(([id]) => (id === (stored.id ?? '')) === current)
        .map(([, slowdown]) => Number(slowdown));

    const next = nextLimit(stored, {
      slowdowns: slowdownsOf(true),
      earlier: slowdownsOf(false),
      queueing,
      running,
    });
    if (next === undefined) return false;
    const replaced = await runScript(this.connection, 'setAdaptiveLimit', {
      keys: [adaptiveLimit, slowdowns],
      args: [storedText, JSON.stringify({ ...next, id: randomUUID().slice(0, 8) })],
    });
    return replaced === 1;
  }

  private get queueing(): boolean {
    return monotonicNow() - this.queuedAt < CALM_AFTER_MS;
  }
}
