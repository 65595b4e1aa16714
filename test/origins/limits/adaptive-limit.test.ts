import { expect, test } from 'vitest';
import { type AdaptiveLimit, Baselines, nextLimit } from '../../../src/origins/limits/adaptive-limit.js';

const times = (slowdown: number, count = 48) => new Array(count).fill(slowdown);
const onTrial = { limit: 12, ceiling: 48, trial: 10 };
const kept = { limit: 12, ceiling: 48 };

test.for<[string, AdaptiveLimit, object, AdaptiveLimit | undefined]>([
  ['a healthy origin has no limit', {}, { slowdowns: times(1) }, undefined],
  ['nor has a slow one that keeps up', {}, { slowdowns: times(10), queueing: false }, undefined],
  ['a few slow calls prove nothing', {}, { slowdowns: times(10, 11) }, undefined],
  ['a slow one with a queue is cut to a quarter', {}, { slowdowns: times(10) }, onTrial],
  ['a trial lasts two rounds of the slots', onTrial, { slowdowns: times(10, 23) }, undefined],
  ['a cut that does not help is undone', onTrial, { slowdowns: times(9) }, { rebase: true }],
  ['one that helps is kept', onTrial, { slowdowns: times(2.5) }, kept],
  [
    'one that helps too little is repeated',
    onTrial,
    { slowdowns: times(9), earlier: times(36) },
    { limit: 3, ceiling: 48, trial: 9 },
  ],
  ['at normal speed it grows by a quarter', kept, { slowdowns: times(1) }, { limit: 15, ceiling: 48 }],
  ['but only while requests wait', kept, { slowdowns: times(1), queueing: false }, undefined],
  ['back where it began, it is lifted', { limit: 40, ceiling: 48 }, { slowdowns: times(1) }, {}],
])('%s', ([, current, seen, expected]) => {
  expect(nextLimit(current, { slowdowns: [], earlier: [], queueing: true, running: 48, ...seen })).toEqual(
    expected,
  );
});

test('a baseline is learnt in calm, for each pattern and size of batch', () => {
  const baselines = new Baselines();
  for (const ms of times(100, 12)) expect(baselines.observe('a', 1, ms, true)).toBeUndefined();

  expect(times(900, 20).map((ms) => baselines.observe('a', 1, ms, false))).toEqual(times(9, 20));
  expect([baselines.observe('b', 1, 900, false), baselines.observe('a', 50, 900, false)]).toEqual([
    undefined,
    undefined,
  ]);
});
