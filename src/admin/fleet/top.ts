import type { Ranking } from '../../observability/rankings.js';
import { type KeyState, keyState } from '../keys/key-state.js';
import type { Operator } from '../operator.js';
import { knownKeys } from './patterns.js';

export interface TopKey extends KeyState {
  /** Halves every minute, so it is about the number in the last minute and a half. */
  readonly count: number;
  /** The steady rate that would give that count. It takes a few minutes to catch up with a change. */
  readonly perMinute: number;
}

/** The fleet's top keys in one ranking, across all patterns, each with its state. */
export async function topKeys(operator: Operator, ranking: Ranking, limit: number): Promise<TopKey[]> {
  const perPattern = await Promise.all(
    Array.from(await knownKeys(operator), async ([slug, known]) =>
      (await operator.topKeys.top(slug, ranking, { limit })).map((ranked) => ({ known, ranked })),
    ),
  );
  const top = perPattern
    .flat()
    .sort((a, b) => b.ranked.count - a.ranked.count)
    .slice(0, limit);
  return Promise.all(
    top.map(async ({ known, ranked: { name, count, perMinute } }) => ({
      ...(await keyState(operator, { ...known, key: name }, known.policy)),
      count,
      perMinute,
    })),
  );
}
