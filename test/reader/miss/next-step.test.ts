import { expect, test } from 'vitest';
import { ForewarmError } from '../../../src/errors.js';
import {
  type KeyState,
  lastChance,
  nextStep,
  type Step,
  type WaitState,
} from '../../../src/reader/miss/next-step.js';

const [failure, backoff] = ['its load', 'an earlier load'].map(
  (text) => new ForewarmError('LOAD_FAILED', text),
);
const refusal = new ForewarmError('OVERLOADED', 'no turn');
const fail = (error: unknown) => ({ action: 'fail', error }) as Step;

test.for<[string, Partial<WaitState>, Partial<KeyState>, Step]>([
  ['nothing has happened', {}, {}, { action: 'wait' }],
  ['its load has failed', { failure }, {}, fail(failure)],
  ['its load has failed, and the next has begun', { failure }, { leased: true }, fail(failure)],
  ['the key is backing off', {}, { backoff }, fail(backoff)],
  ['the key is backing off, but loads as a canary', {}, { backoff, leased: true }, { action: 'wait' }],
  ['it was refused', { refusal }, {}, fail(refusal)],
  ['it was refused, but the key is loading', { refusal }, { leased: true }, { action: 'wait' }],
  ['its wait has run out', { ranOut: true }, { leased: true }, { action: 'time-out' }],
  ['its wait has run out after a refusal', { ranOut: true, refusal }, {}, fail(refusal)],
  ['as long a wait has run out before', {}, { overdueMs: 5000 }, { action: 'serve-old-or-wait' }],
  ['only a shorter one has', {}, { overdueMs: 100 }, { action: 'wait' }],
])('%s', ([, read, key, expected]) => {
  expect(
    nextStep(
      { waitMs: 5000, ranOut: false, failure: undefined, refusal: undefined, ...read },
      { leased: false, backoff: undefined, overdueMs: 0, ...key },
    ),
  ).toEqual(expected);
});

test.for([
  ['on time', 400, 1400],
  ['after a slow first read', 990, 1400],
  ['after a first read that a blocked process held up', 7000, 7100],
] as const)('the last poll of a wait of 400 ms, %s', ([, now, until]) => {
  expect(lastChance(400, 1000, now)).toBe(until);
});
