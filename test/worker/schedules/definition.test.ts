import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect, test } from 'vitest';
import { REPEAT_SETTINGS } from '../../../src/queue/repeat.js';

const showing = defineKey('showing:{region}', { ttl: '1h' });
const valid = { cron: '0 * * * *', params: [{ region: 'north' }] };
const define = (change: object) =>
  defineHandler(showing, { load: () => 1, schedule: { ...valid, ...change } });

test.for([
  { cron: '' },
  { cron: '* * * *' },
  { cron: '61 * * * *' },
  { cron: '0 0 30 2 *' },
  { cron: '@sometimes' },
  { tz: 'Europe/Atlantis' },
  { params: undefined },
  { params: [{ area: 'north' }] },
  { params: 'north' },
  { timezone: 'UTC' },
])('a schedule with %o is refused at definition', (change) => {
  expect(() => define(change)).toThrow(
    expect.objectContaining({ code: 'INVALID_CONFIG', message: expect.stringContaining('schedule') }),
  );
});

test.for(['@daily', '*/5 * * * * *', 'H H * * *'])('%s is accepted', (cron) => {
  expect(() => define({ cron, tz: 'Europe/Rome' })).not.toThrow();
});

test('H is the same time each day for one pattern, and differs between patterns', () => {
  const after = (time: number, name: string) =>
    REPEAT_SETTINGS.repeatStrategy(time, { pattern: 'H H * * *' }, name);
  const first = after(0, 'ranking');
  expect(after(first, 'ranking')).toBe(first + 86_400_000);
  expect(after(0, 'showing:{region}')).not.toBe(first);
});
