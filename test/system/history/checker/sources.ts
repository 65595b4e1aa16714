import { type Answer, type Load, type Offer, slotName, type Write } from './records.js';

/** Where an answer may have come from. */
export interface Source {
  readonly record: Load | Write;
  readonly offer: Offer;
  /** A write that began after this beats it. */
  readonly beatenAfter: number;
  /** It was stored by then, if at all. */
  readonly storedBy: number;
}

/** How long a write of unknown outcome may still be on its way to Redis. */
const IN_DOUBT_MS = 60_000;

/** The loads and sets whose results may still be served. */
export class Sources {
  readonly #byAnswer = new Map<string, Source[]>();

  add(record: Load | Write): void {
    const { offer } = record;
    if (offer === undefined) return;
    const inDoubt = record.ended + IN_DOUBT_MS;
    // A set may be ordered after any write that it overlaps, and one that rejected has no known end.
    const storedBy =
      (record.type === 'load' ? record.landed : record.failure ? undefined : record.ended) ?? inDoubt;
    const source = { record, offer, storedBy, beatenAfter: record.type === 'load' ? record.began : storedBy };
    const others = this.#byAnswer.get(nameOf(offer));
    if (others) others.push(source);
    else this.#byAnswer.set(nameOf(offer), [source]);
  }

  /** At most one for a value. "Absent" carries no identity, so any source of it will do. */
  of(answer: Answer): readonly Source[] {
    return this.#byAnswer.get(nameOf(answer)) ?? [];
  }

  forgetStoredBefore(time: number): void {
    for (const [name, sources] of this.#byAnswer) {
      const kept = sources.filter(({ storedBy }) => storedBy >= time);
      if (kept.length > 0) this.#byAnswer.set(name, kept);
      else this.#byAnswer.delete(name);
    }
  }
}

function nameOf(answer: Answer): string {
  return `${slotName(answer)} ${answer.value}`;
}
