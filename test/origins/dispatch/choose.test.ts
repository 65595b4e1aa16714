import { expect, test } from 'vitest';
import { chooseCalls, type PatternState } from '../../../src/origins/dispatch/choose.js';

type Given = Partial<Omit<PatternState, 'waiting'>> & { miss?: number; refresh?: number; warm?: number };

const stateOf = ({ miss = 0, refresh = 0, warm = 0, ...rest }: Given): PatternState => ({
  batchSize: 1,
  running: 0,
  usual: 1,
  allowance: Infinity,
  lookahead: 0,
  waiting: { miss, refresh, warm },
  ...rest,
});

/** Each call as its pattern's letter and the first letter of each key's urgency. */
function callsOf(slots: number, patterns: Given[], refreshOwed = false): string {
  const choices = chooseCalls({ slots, refreshOwed, patterns: patterns.map(stateOf) });
  const keysOf = (take: object) => Object.entries(take).map(([urgency, count]) => urgency[0]?.repeat(count));
  return choices.map(({ pattern, take }) => 'ABC'[pattern] + keysOf(take).join('')).join(' ');
}

test.for<[string, number, Given[], string]>([
  ['nothing waits', 4, [{}], ''],
  ['a lone pattern gets every slot', 3, [{ miss: 9 }], 'Am Am Am'],
  ['no slot is free', 3, [{ miss: 9, running: 3 }], ''],
  ["the origin's limit comes first", 4, [{ miss: 9, running: 1, allowance: 2 }], 'Am'],
  ['misses and refreshes take turns', 4, [{ miss: 9, refresh: 9 }], 'Am Ar Am Ar'],
  ['warming takes what is left', 4, [{ miss: 1, refresh: 1, warm: 9 }], 'Am Ar Aw Aw'],
  ["a miss goes before another pattern's warming", 1, [{ warm: 9 }, { miss: 1 }], 'Bm'],
  ['a batch fills up with less urgent keys', 2, [{ batchSize: 4, miss: 1, refresh: 1, warm: 3 }], 'Amrww Aw'],
  ['patterns take turns', 4, [{ miss: 9 }, { miss: 9 }], 'Am Bm Am Bm'],
  ['the pattern with fewer calls goes first', 4, [{ miss: 9, running: 2 }, { miss: 9 }], 'Bm Bm'],
  ['the last slot is kept for a pattern in use', 4, [{ miss: 9 }, {}], 'Am Am Am'],
  ['as many are kept as it has needed, up to half', 8, [{ miss: 9 }, { usual: 20 }], 'Am Am Am Am'],
  ['quiet patterns share what is kept', 4, [{ miss: 9 }, {}, {}], 'Am Am Am'],
  ['none is kept for a pattern out of use', 2, [{ miss: 9 }, { usual: 0 }], 'Am Am'],
  ['a single slot is not kept', 1, [{ miss: 9 }, {}], 'Am'],
  ['calls are prepared beyond the slots', 2, [{ miss: 9, running: 2, lookahead: 1 }], 'Am'],
  ["but not into another pattern's slot", 4, [{ miss: 9, running: 3, lookahead: 4 }, { running: 1 }], ''],
])('%s', ([, slots, patterns, expected]) => {
  expect(callsOf(slots, patterns)).toBe(expected);
});

test('a refresh that was passed over has the next turn', () => {
  expect(callsOf(1, [{ miss: 9, refresh: 9 }], true)).toBe('Ar');
});
