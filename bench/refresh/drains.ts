import type { Drain } from './drain.js';
import { batched, single } from './forewarm.js';
import { plain } from './plain.js';

export const DRAINS = {
  'Plain BullMQ': plain,
  'Forewarm, load': single,
  'Forewarm, loadMany': batched,
} satisfies Record<string, Drain>;

export type DrainName = keyof typeof DRAINS;
