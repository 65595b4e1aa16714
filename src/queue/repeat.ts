import type { RepeatOptions } from 'bullmq';
import { nextTick } from './cron.js';

/** For queues and workers alike. BullMQ's own, older cron-parser can fire twice in the repeated autumn hour. */
export const REPEAT_SETTINGS = {
  repeatStrategy: (after: number, { pattern = '', tz = 'UTC' }: RepeatOptions, name = ''): number =>
    nextTick({ cron: pattern, tz }, name, after),
};
