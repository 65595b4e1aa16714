import { describe, expect, test } from 'vitest';
import { nextTick } from '../../../src/queue/cron.js';
import { REPEAT_SETTINGS } from '../../../src/queue/repeat.js';

const MINUTE = 60_000;
const DAY = 1440;

/** When the clocks change, and the local hour that is skipped or repeated. */
const CHANGES = [
  { tz: 'America/Chicago', season: 'spring', at: '2027-03-14T08:00Z', hour: 2 },
  { tz: 'America/Chicago', season: 'autumn', at: '2027-11-07T07:00Z', hour: 1 },
  { tz: 'Europe/Rome', season: 'spring', at: '2027-03-28T01:00Z', hour: 2 },
  { tz: 'Europe/Rome', season: 'autumn', at: '2027-10-31T01:00Z', hour: 2 },
] as const;

describe.for(CHANGES)('$tz in $season', ({ tz, season, at, hour }) => {
  const hourly = [-120, -60, 0, 60, 120];
  // The ticks, in minutes from the change.
  const cases = [
    { cron: `0 ${hour} * * *`, spring: [0, DAY - 60], autumn: [-60, DAY] },
    { cron: `30 ${hour} * * *`, spring: [30, DAY - 30], autumn: [-30, DAY + 30] },
    { cron: `15,45 ${hour} * * *`, spring: [15, 45, DAY - 45], autumn: [-45, -15, DAY + 15] },
    { cron: '0 * * * *', spring: hourly, autumn: hourly },
  ];

  test.for(cases)(
    '$cron skips and doubles nothing, however late a tick is picked up',
    ({ cron, ...seasons }) => {
      const change = Date.parse(at);
      for (let minute = -150; minute < 120; minute += 15) {
        const expected = change + (seasons[season].find((tick) => tick > minute) as number) * MINUTE;
        const onTime = change + minute * MINUTE;
        expect(nextTick({ cron, tz }, 'seed', onTime), `at minute ${minute}`).toBe(expected);
        const late = onTime + 7 * MINUTE + 1;
        expect(
          REPEAT_SETTINGS.repeatStrategy(late, { pattern: cron, tz }, 'seed'),
          `after minute ${minute}`,
        ).toBe(expected);
      }
    },
  );
});
