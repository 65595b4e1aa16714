import type { Origin } from '../../keys/origin.js';
import type { OriginKeys } from '../../queue/names.js';
import type { Connection } from '../../redis/connection.js';
import { monotonicNow } from '../../redis/monotonic.js';
import { runScript } from '../../redis/scripts.js';

export type RateSlot =
  | { readonly pausedMs: number }
  /** Call `begun` once the call has: a busy worker may be later than it booked. */
  | { readonly waitMs: number; begun(): Promise<unknown> | undefined };

/** Books one call under an origin's rate limit, across the fleet. */
export async function acquireRateSlot(
  connection: Connection,
  { limits, calls }: OriginKeys,
  { max, per }: NonNullable<Origin['rateLimit']>,
): Promise<RateSlot> {
  // A call starts a little after its booked time, and must not drift into the next span.
  const slack = Math.min(Math.ceil(per * 0.02), 50);
  const sentAt = monotonicNow();
  const [ms, bookedAt] = await runScript<[number, string?]>(connection, 'acquireRateSlot', {
    keys: [limits, calls],
    args: [max, per + slack],
  });
  if (bookedAt === undefined) return { pausedMs: ms };
  const isLate = (): boolean => monotonicNow() - sentAt - ms > slack / 2;
  return {
    waitMs: ms,
    begun: () =>
      isLate()
        ? runScript(connection, 'rebook', { keys: [calls], args: [bookedAt, per + slack] })
        : undefined,
  };
}
