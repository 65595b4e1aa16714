import { expect, test } from 'vitest';
import { ForewarmError } from '../../../src/errors.js';
import { Breaker } from '../../../src/origins/dispatch/breaker.js';

const error = new ForewarmError('LOAD_FAILED', 'down');
const BAD = '-a -b -c -d -e';

/** `+k` loads the key, `-k` fails it, `~k` fails it with its batch, and `!k` fails a key that Redis holds. */
function after(steps: string): Breaker {
  const breaker = new Breaker();
  for (const step of steps.split(' ')) {
    const name = step.slice(1);
    if (step[0] === '+') breaker.succeeded({ name, params: {} }, 0);
    else breaker.failedWith(error, name, { alone: step[0] !== '~', cached: step[0] === '!' }, 0);
  }
  return breaker;
}

test.for<[string, string, { open: boolean; canary?: string }]>([
  ['a few failures prove nothing', '+x +y -a -b -c -d', { open: false }],
  ['nor does one key, however often', '+x -x -x -x -x -x -x', { open: false }],
  ['a run of failures calls for a canary', `+x +y ${BAD}`, { open: false, canary: 'y' }],
  ['a canary that loads clears them', `+x +y ${BAD} +y`, { open: false }],
  ['one that fails may have turned bad, so another follows', `+x +y ${BAD} -y`, { open: false, canary: 'x' }],
  ['it opens when both fail', `+x +y ${BAD} -y -x`, { open: true }],
  ['a good key that fails with its batch is no witness', `+x +y ${BAD} ~y ~x`, { open: false, canary: 'y' }],
  ['bad ids alone never open it', `${BAD} -f -g -h`, { open: false }],
  ['in a new worker, keys that Redis holds are the witnesses', '-a -b !x !y !z', { open: true }],
  ['any success closes it', `+x +y ${BAD} -y -x +new`, { open: false }],
])('%s', ([, steps, expected]) => {
  const breaker = after(steps);

  expect({ open: breaker.openedBy !== undefined, canary: breaker.takeCanary(0)?.name }).toEqual(expected);
});

test('while open it lets one probe a second through, and follows each with a good key', () => {
  const breaker = after(`+x +y ${BAD} -y -x`);

  expect([0, 999, 1000, 1001].map((now) => breaker.admits(now))).toEqual([false, false, true, false]);
  // Other requests are ahead of the dispatcher's timer.
  expect(breaker.admits(2000)).toBe(false);
  expect([1999, 2000, 3000].map((now) => breaker.takeCanary(now)?.name)).toEqual([undefined, 'y', undefined]);
  expect(breaker.admits(3000)).toBe(true);
});

test('a probe that makes no call is given to the next request', () => {
  const breaker = after('-a -b !x !y !z');
  expect([1000, 1001].map((now) => breaker.admits(now))).toEqual([true, false]);

  breaker.skipped(1002);

  expect([1003, 1004].map((now) => breaker.admits(now))).toEqual([true, false]);
});

test('an outage that nothing has tested for three seconds refuses no request', () => {
  const breaker = after(`+x +y ${BAD} -y -x`);

  expect([3001, 3001, 3001].map((now) => breaker.admits(now))).toEqual([true, true, true]);
});

test('a canary that proves nothing is not loaded again until another key fails', () => {
  const breaker = after(`+x +y ${BAD}`);

  expect([0, 1000].map((now) => breaker.takeCanary(now)?.name)).toEqual(['y', undefined]);
  breaker.failedWith(error, 'f', { alone: true, cached: false }, 1000);
  expect(breaker.takeCanary(1000)?.name).toBe('y');
});
