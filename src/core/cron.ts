import { CronExpressionParser } from 'cron-parser';

export interface Calendar {
  readonly cron: string;
  readonly tz: string;
}

/**
 * The first tick after a time. `seed` fixes what `H` stands for: unseeded, it is drawn again at each
 * parse, and a daily schedule can fire several times a day.
 */
export function nextTick({ cron, tz }: Calendar, seed: string, after: number): number {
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
