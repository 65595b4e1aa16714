import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { medianMs, pause, shareOf, simulate } from './simulation.js';

vi.mock('../../../src/redis/monotonic.js', () => ({ monotonicNow: () => Date.now() }));
beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test.for([
  { slots: 8, loadMs: 200, overload: 1.25 },
  { slots: 2, loadMs: 100, overload: 1.5 },
  { slots: 4, loadMs: 500, overload: 4 },
])(
  'at $overload times what $slots slots of $loadMs ms can do, they answer reads quickly and the rest are refused early',
  async ({ slots, loadMs, overload }) => {
    const { pattern, run } = simulate(slots, 7);
    const item = pattern('item', () => pause(loadMs));
    const capacity = (1000 * slots) / loadMs;

    void item.open(capacity * overload, 30);
    await run(36);

    const steady = item.answers.filter(({ at }) => at > 5000 && at < 25_000);
    expect((shareOf('ok', steady) * steady.length) / 20 / capacity).toBeGreaterThan(0.9);
    expect(medianMs('ok', steady)).toBeLessThan(1000);
    expect(medianMs('OVERLOADED', steady)).toBeLessThan(2000);
    expect(shareOf('late', steady)).toBeLessThan(0.02);
  },
);

test('below capacity, no read is refused', async () => {
  const { pattern, run, random } = simulate(16, 11);
  const item = pattern('item', () => pause(-200 * Math.log(random())));

  void item.open(64, 30);
  await run(36);

  expect(shareOf('ok', item.answers)).toBe(1);
});

test.for([
  { callers: 100, loadMs: 50 },
  { callers: 150, loadMs: 200 },
])(
  '$callers callers that each wait for their read are all served, by loads of $loadMs ms',
  async ({ callers, loadMs }) => {
    const { pattern, run } = simulate(16, 1);
    const item = pattern('item', () => pause(loadMs));

    void item.closed(callers, 8);
    await run(14);

    expect(shareOf('ok', item.answers)).toBe(1);
  },
);

test('a burst that fits in the wait is served whole, and does not hold up a read that follows it', async () => {
  const { pattern, run } = simulate(16, 1);
  const item = pattern('item', () => pause(200));

  for (let count = 0; count < 350; count++) void item.read();
  await run(1);
  void item.read();
  await run(5);

  expect(shareOf('ok', item.answers)).toBe(1);
  expect(item.answers.find(({ at }) => at === 1000)?.ms).toBeLessThanOrEqual(400);
});

test('refreshes get their turn beside a crawler', async () => {
  const { pattern, run } = simulate(8, 3);
  const item = pattern('item', () => pause(200));

  void item.open(100, 10);
  await run(5);
  const refreshes = Promise.all(Array.from({ length: 20 }, () => item.read('refresh')));
  const done = vi.fn();
  void refreshes.then(done);
  await run(1.5);

  expect(done).toHaveBeenCalled();
});

test('a pattern that hangs leaves the others what they use', async () => {
  const { pattern, run } = simulate(16, 5);
  const [quick, hung] = [pattern('quick', () => pause(40)), pattern('hung', () => new Promise(() => {}))];

  void quick.open(50, 15);
  void hung.open(20, 15);
  await run(21);

  expect(shareOf('ok', quick.answers)).toBe(1);
});

test('an origin that is down gets a few probes, and is in full service soon after its return', async () => {
  const { pattern, run, elapsed } = simulate(16, 9);
  let callsWhileDown = 0;
  const item = pattern('item', () => {
    if (elapsed() < 2000 || elapsed() > 12_000) return 1;
    throw new Error(`refused call ${++callsWhileDown}`);
  });

  void item.open(100, 17);
  await run(18);

  expect(callsWhileDown).toBeLessThan(25);
  expect(medianMs('LOAD_FAILED', item.answers)).toBe(0);
  expect(
    shareOf(
      'ok',
      item.answers.filter(({ at }) => at > 14_100),
    ),
  ).toBe(1);
});

test('bad ids never shut out good ones', async () => {
  const { pattern, run, random } = simulate(16, 13);
  const item = pattern('item', ({ id }) =>
    id.startsWith('bad') ? Promise.reject(new Error('no such id')) : 1,
  );

  void item.open(2, 10);
  void item.open(100, 10, 'miss', () => `bad${random()}`);
  await run(11);

  expect(item.answers.filter(({ result }) => result === 'ok').length).toBeGreaterThan(10);
  expect(item.refusals).toEqual([]);
});
