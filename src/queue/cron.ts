import { CronExpressionParser } from 'cron-parser';

export interface Calendar {
  readonly cron: string;
  readonly tz: string;
}

/** No clock change is larger. */
const LONGEST_GAP_MS = 2 * 3_600_000;

/**
 * The first tick after a time. `seed` fixes what `H` stands for: unseeded, it is drawn again at each
 * parse, and a daily schedule can fire several times a day.
 */
export function nextTick({ cron, tz }: Calendar, seed: string, after: number): number {
  const tick = parsedTick(cron, tz, seed, after);
  // cron-parser moves a tick out of the hour that spring skips only if it starts from before that hour.
  const offset = offsetAt(tz, after - LONGEST_GAP_MS);
  const gap = offsetAt(tz, after) - offset;
  if (gap <= 0) return tick;
  const onOldClock = parsedTick(cron, 'UTC', seed, after + offset) - offset;
  return offsetAt(tz, onOldClock - gap) === offset ? Math.min(tick, onOldClock) : tick;
}

function offsetAt(timeZone: string, at: number): number {
  const text = new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' }).format(at);
  const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(text) ?? [];
  return (sign === '-' ? -60_000 : 60_000) * (60 * Number(hours) + Number(minutes));
}

function parsedTick(cron: string, tz: string, seed: string, after: number): number {
  return CronExpressionParser.parse(cron, { tz, hashSeed: seed, currentDate: new Date(after) })
    .next()
    .getTime();
}

/** Throws for a calendar that is malformed, or never ticks. */
export function checkCalendar(calendar: Calendar): void {
  // cron-parser would fill in missing fields, and read an empty expression as "every minute".
  if (!/^@\w+$|^\S+(\s+\S+){4,5}$/.test(calendar.cron.trim())) {
    throw new Error('cron needs five fields, or six with seconds first');
  }
  new Intl.DateTimeFormat('en', { timeZone: calendar.tz });
  nextTick(calendar, 'any', Date.now());
}
