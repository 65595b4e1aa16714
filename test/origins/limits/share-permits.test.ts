import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  fairShares,
  type PermitClaim,
  permitsToTake,
  processesToTell,
} from '../../../src/origins/limits/share-permits.js';

const claim = (process: string, slug: string, wanted: number, held = 0, usual = wanted): PermitClaim => ({
  process,
  slug,
  wanted,
  held,
  usual,
});

test.for<[string, number, PermitClaim[], number[]]>([
  ['there is enough', 8, [claim('p', 'a', 2), claim('q', 'a', 3)], [2, 3]],
  ['two want all', 8, [claim('p', 'a', 16), claim('q', 'a', 16)], [4, 4]],
  ['one wants little', 8, [claim('p', 'a', 16), claim('q', 'a', 1)], [7, 1]],
  [
    'patterns come before processes',
    8,
    [claim('p', 'a', 9), claim('q', 'a', 9), claim('q', 'b', 9)],
    [2, 2, 4],
  ],
  ['a pattern in use elsewhere keeps one', 8, [claim('p', 'a', 16), claim('q', 'b', 0, 0, 1)], [7, 0]],
])('fair shares: %s', ([, limit, claims, expected]) => {
  expect(fairShares(limit, claims, 0)).toEqual(expected);
});

test('a permit that cannot be divided goes round', () => {
  const claims = ['p', 'q', 'r'].map((process) => claim(process, 'a', 5));

  expect([0, 250, 500].map((now) => fairShares(1, claims, now).indexOf(1))).toEqual([0, 1, 2]);
});

test.for<[string, PermitClaim[], number]>([
  ['it takes what is free of its share', [claim('p', 'a', 9), claim('q', 'a', 9, 6)], 2],
  ['it waits for calls that run elsewhere', [claim('p', 'a', 9), claim('q', 'a', 9, 8)], 0],
  [
    "it leaves another pattern's last permit",
    [claim('p', 'a', 9), claim('q', 'a', 9, 7), claim('q', 'b', 0, 0, 1)],
    0,
  ],
])('%s', ([, claims, expected]) => {
  expect(permitsToTake(8, claims, fairShares(8, claims, 0), 'p')[0]).toBe(expected);
});

test.for<[string, PermitClaim[], string[]]>([
  ['one holds too many', [claim('p', 'a', 9, 4), claim('q', 'a', 9)], ['p']],
  ['one can take a free permit', [claim('p', 'a', 9, 2), claim('q', 'a', 9)], ['q']],
  [
    "the free permit is another pattern's",
    [claim('p', 'a', 9, 3), claim('q', 'a', 9), claim('r', 'a', 9), claim('r', 'b', 0, 0, 1)],
    ['p'],
  ],
])('who is told when %s', ([, claims, expected]) => {
  const records = claims.map((each) => ({ ...each, share: each.held }));

  expect(processesToTell(4, records, fairShares(4, claims, 0))).toEqual(expected);
});

test('shares never pass the limit or a demand, and do not depend on who works them out', async () => {
  const claims = fc.uniqueArray(
    fc
      .tuple(fc.constantFrom('p', 'q', 'r'), fc.constantFrom('a', 'b', 'c'), fc.nat(20))
      .map(([p, s, n]) => claim(p, s, n)),
    { selector: ({ process, slug }) => process + slug },
  );
  await fc.assert(
    fc.property(fc.integer({ min: 1, max: 30 }), claims, fc.nat(5000), (limit, all, now) => {
      const shares = fairShares(limit, all, now);
      const wanted = all.reduce((sum, each) => sum + each.wanted, 0);
      expect(shares.reduce((sum, share) => sum + share, 0)).toBe(Math.min(limit, wanted));
      expect(shares.filter((share, index) => share > (all[index]?.wanted ?? 0))).toEqual([]);
      expect(fairShares(limit, all.toReversed(), now).toReversed()).toEqual(shares);
    }),
    { seed: 11 },
  );
});
