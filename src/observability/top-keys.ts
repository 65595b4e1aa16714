import type { Definition } from '../keys/key.js';
import type { Connection } from '../redis/connection.js';
import type { Names } from '../redis/names.js';
import { runScript } from '../redis/scripts.js';
import type { TopKCounter } from './top-k-counter.js';

/** `repeats` are loads whose work was wasted: discarded, lost or taken over. */
export const RANKINGS = ['reads', 'misses', 'failures', 'repeats'] as const;
export type Board = (typeof RANKINGS)[number];

/** Refresh-ahead may cover the 1,000 most read. The other boards are only looked at, and a key takes 200 bytes. */
const CAPACITY: Record<Board, number> = { reads: 2048, misses: 512, failures: 512, repeats: 512 };

export interface Counted {
  readonly name: string;
  readonly count: number;
  /** As a job carries them. */
  readonly params: string;
}

export interface Ranked extends Counted {
  readonly perMinute: number;
}

export interface TopOptions {
  readonly limit: number;
  readonly minPerMinute?: number;
  readonly maxIdleMs?: number;
}

/** Each pattern's top keys across the fleet, on the queues' Redis. lua/lib/board.lua describes the keys. */
export class TopKeys {
  private readonly connection: Connection;
  private readonly names: Names;

  constructor(connection: Connection, names: Names) {
    this.connection = connection;
    this.names = names;
  }

  async add(slug: string, board: Board, keys: readonly Counted[]): Promise<void> {
    if (keys.length === 0) return;
    const args = keys.flatMap(({ name, count, params }) => [name, count, params]);
    await runScript(this.connection, 'countTopKeys', {
      keys: this.names.board(slug, board),
      args: [CAPACITY[board], ...args],
    });
  }

  /** Moves the top of each tally to the board of its name. */
  addTop(
    { slug, naming }: Definition,
    tallies: Partial<Record<Board, TopKCounter>>,
    limit: number,
  ): Promise<unknown> {
    return Promise.all(
      RANKINGS.map((board) => {
        const top = tallies[board]?.takeTop(limit) ?? [];
        return this.add(
          slug,
          board,
          top.map(({ name, params, count }) => ({ name, count, params: naming.pack(params) })),
        );
      }),
    );
  }

  /** The params of a key that is on any board. */
  async paramsOf(slug: string, name: string): Promise<string | undefined> {
    const details = await this.connection.run((client) =>
      Promise.all(RANKINGS.map((board) => client.hget(this.names.board(slug, board)[1] as string, name))),
    );
    return details.find((detail) => detail !== null)?.split(' ')[1];
  }

  /** `count` halves every minute, and `perMinute` is the steady rate that would give it. */
  async top(
    slug: string,
    board: Board,
    { limit, minPerMinute = 0, maxIdleMs = 1e15 }: TopOptions,
  ): Promise<Ranked[]> {
    const rows = await runScript<[string, string, string, string][]>(this.connection, 'readTopKeys', {
      keys: this.names.board(slug, board),
      args: [limit, minPerMinute, maxIdleMs],
    });
    return rows.map(([name, perMinute, count, params]) => ({
      name,
      perMinute: Number(perMinute),
      count: Number(count),
      params,
    }));
  }
}
