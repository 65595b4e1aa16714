import type { Definition } from '../keys/key.js';
import type { Connection } from '../redis/connection.js';
import type { Names } from '../redis/names.js';
import { runScript } from '../redis/scripts.js';
import { RANKINGS, type Ranking } from './rankings.js';
import type { TopKCounter } from './top-k-counter.js';

/** Refresh-ahead may cover the 1,000 most read. The other rankings are only looked at, and a key takes 200 bytes. */
export const CAPACITY: Record<Ranking, number> = { reads: 2048, misses: 512, failures: 512, repeats: 512 };

/** A key is dropped once its count has decayed to this. One failure lasts ten minutes, as long as a quarantine. */
const LEAST_COUNT: Record<Ranking, number> = { reads: 0.05, misses: 0.05, failures: 0.0009, repeats: 0.05 };

export interface KeyDetails {
  /** As a job carries them. */
  readonly params: string;
  /** Among the failures: the last one's code, a space, and its message. */
  readonly error?: string | undefined;
}

export interface Counted extends KeyDetails {
  readonly name: string;
  readonly count: number;
}

export interface Ranked extends Counted {
  readonly perMinute: number;
}

export interface TopOptions {
  readonly limit: number;
  readonly minPerMinute?: number;
  readonly maxIdleMs?: number;
}

/** Each pattern's top keys across the fleet, on the queues' Redis. lua/lib/ranking.lua describes the keys. */
export class TopKeys {
  private readonly connection: Connection;
  private readonly names: Names;

  constructor(connection: Connection, names: Names) {
    this.connection = connection;
    this.names = names;
  }

  async add(slug: string, ranking: Ranking, keys: readonly Counted[]): Promise<void> {
    if (keys.length === 0) return;
    const args = keys.flatMap(({ name, count, params, error }) => [
      name,
      count,
      error ? `${params} ${error}` : params,
    ]);
    await runScript(this.connection, 'countTopKeys', {
      keys: this.names.ranking(slug, ranking),
      args: [CAPACITY[ranking], LEAST_COUNT[ranking], ...args],
    });
  }

  /** Moves the most frequent keys of each counter to the ranking of its name. */
  addTop(
    { slug, naming }: Definition,
    counters: Partial<Record<Ranking, TopKCounter>>,
    limit: number,
  ): Promise<unknown> {
    return Promise.all(
      RANKINGS.map((ranking) => {
        const top = counters[ranking]?.takeTop(limit) ?? [];
        return this.add(
          slug,
          ranking,
          top.map((key) => ({ ...key, params: naming.pack(key.params) })),
        );
      }),
    );
  }

  /** What the rankings know of a key; undefined if it is in none. */
  async detailsOf(slug: string, name: string): Promise<KeyDetails | undefined> {
    const texts = await this.connection.run((client) =>
      Promise.all(
        RANKINGS.map((ranking) => client.hget(this.names.ranking(slug, ranking)[1] as string, name)),
      ),
    );
    const found = texts
      .filter((text) => text !== null)
      .map((text) => parseDetails(text.replace(/^\d+ /, '')));
    return found.find(({ error }) => error) ?? found[0];
  }

  /** `count` halves every minute, and `perMinute` is the steady rate that would give it. */
  async top(
    slug: string,
    ranking: Ranking,
    { limit, minPerMinute = 0, maxIdleMs = 1e15 }: TopOptions,
  ): Promise<Ranked[]> {
    const rows = await runScript<[string, string, string, string][]>(this.connection, 'readTopKeys', {
      keys: this.names.ranking(slug, ranking),
      args: [limit, minPerMinute, maxIdleMs],
    });
    return rows.map(([name, perMinute, count, details]) => ({
      name,
      perMinute: Number(perMinute),
      count: Number(count),
      ...parseDetails(details),
    }));
  }
}

/** Params are Base64, so the first space ends them. */
function parseDetails(text: string): KeyDetails {
  const space = text.indexOf(' ');
  return space < 0 ? { params: text } : { params: text.slice(0, space), error: text.slice(space + 1) };
}
