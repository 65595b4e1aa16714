import { setTimeout as sleep } from 'node:timers/promises';
import type { Reader } from 'forewarm';
import { type Slot, slotName } from '../history/checker/records.js';
import { keyOf, shortLivedPatterns, type Value, VERSIONS } from '../history/fleet/catalog.js';
import type { Fleet } from '../history/fleet/fleet.js';
import { now } from '../history/fleet/journal.js';

const RECOVERY_MS = 10_000;
const RETRY_MS = 100;
/** These take 99% of the calls, so a fault finds them in the middle of something. */
const BUSY_IDS = [0, 1, 2, 3, 4, 5, 6, 7];
const SLOTS: Slot[] = shortLivedPatterns.flatMap((pattern) =>
  VERSIONS.flatMap((version) => BUSY_IDS.map((id) => ({ pattern, version, id }))),
);

/** Guarantee 5: from now, each busy key is loaded anew, and each calling process is served, within ten seconds. */
export async function expectRecovery(reader: Reader, fleet: Fleet, withinMs = RECOVERY_MS): Promise<void> {
  const healedAt = now();

  async function persist(name: string, obstacle: () => Promise<string | undefined>): Promise<string[]> {
    for (;;) {
      const found = await obstacle().catch(String);
      if (found === undefined) return [];
      await sleep(RETRY_MS);
      if (now() - healedAt > withinMs) return [`${name}: ${found}`];
    }
  }

  async function notLoadedAnew(slot: Slot): Promise<string | undefined> {
    const sinceHealing = now() - healedAt;
    const entry = await reader.getEntry(keyOf(slot), { id: slot.id });
    // A set would give a new value even to a key that no worker can load.
    const loaded = (entry.value as Value | undefined)?.name.startsWith('worker');
    return loaded && (entry.ageMs ?? Infinity) <= sinceHealing ? undefined : JSON.stringify(entry);
  }

  const stuck = await Promise.all([
    ...SLOTS.map((slot) => persist(slotName(slot), () => notLoadedAnew(slot))),
    ...fleet
      .living('reader', 'holder', 'writer')
      .map((seat) =>
        persist(seat.part.name, async () => (seat.servedAt > healedAt ? undefined : 'all its calls fail')),
      ),
  ]).then((lists) => lists.flat());
  if (stuck.length > 0) {
    throw new Error(
      `Guarantee 5: ${stuck.length} stuck ${withinMs / 1000} s after the fault healed\n  ${stuck.slice(0, 10).join('\n  ')}`,
    );
  }
}
