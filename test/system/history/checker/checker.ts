import { Fences } from './fences.js';
import type { Answer, HistoryRecord, Limits, Read, Violation, Write } from './records.js';
import { checkSettling } from './settling.js';
import { SingleFlight } from './single-flight.js';
import { type Source, Sources } from './sources.js';

/** Redis rounds write times to a millisecond, and readers round again. */
const ROUNDING_MS = 2;
/** Sources outlive their entries by this much, so that a report can show the one that was served too late. */
const HINDSIGHT_MS = 2000;

interface Step {
  readonly at: number;
  run(): void;
}

/**
 * Checks a history as it arrives, in any order, by replaying it along the clock. It keeps only the part
 * that is not yet replayed, the sources that are young enough to be served, and a little per key and tag.
 */
export class Checker {
  readonly #limits: Limits;
  readonly #report: (violation: Violation) => void;
  readonly #flights: SingleFlight;
  readonly #sources = new Sources();
  readonly #fences = new Fences();
  #steps: (Step & { readonly needs?: number })[] = [];

  constructor(limits: Limits, report: (violation: Violation) => void) {
    this.#limits = limits;
    this.#report = report;
    this.#flights = new SingleFlight(report);
  }

  get excusedOverlaps(): number {
    return this.#flights.excused;
  }

  add(record: HistoryRecord): void {
    const at = record.began;
    if (record.type === 'lease-loss') {
      this.#steps.push({ at, run: () => this.#flights.leasesLost(record) });
      return;
    }
    if (record.type === 'load') {
      this.#sources.add(record);
      this.#steps.push({ at, run: () => this.#flights.began(record) });
      return;
    }
    const late = checkSettling(record);
    if (late) this.#report(late);
    if (record.type === 'write') this.#addWrite(record);
    else this.#steps.push({ at, needs: record.ended, run: () => this.#checkRead(record) });
  }

  /** The caller promises that every record which began before `horizon` has been added. */
  advance(horizon: number): void {
    const steps = this.#steps.sort((a, b) => a.at - b.at);
    // A read may return what was loaded while it waited, so it holds the replay until its end is covered.
    const held = steps.findIndex(({ at, needs = at }) => needs >= horizon);
    this.#steps = held === -1 ? [] : steps.splice(held);
    for (const step of steps) step.run();

    const longestAge = Math.max(...Object.values(this.#limits).map(({ maxAge }) => maxAge));
    const replayedTo = Math.min(horizon, this.#steps[0]?.at ?? horizon);
    this.#sources.forgetStoredBefore(replayedTo - longestAge - HINDSIGHT_MS);
  }

  #addWrite(write: Write): void {
    this.#sources.add(write);
    const { scope, ended } = write;
    if (scope === undefined || write.failure) return;
    this.#steps.push({ at: ended, run: () => this.#fences.raise(scope, write) });
  }

  #checkRead(read: Read): void {
    for (const answer of read.answers) {
      const sources = this.#sources.of(answer).filter(({ record }) => record.began < read.ended);
      const newest = sources.at(-1);
      if (newest?.record.type === 'load' && answer.value !== null)
        this.#flights.served(newest.record, read.began);
      if (sources.findLast((source) => this.#objection(read, source) === undefined)) continue;
      this.#report((newest && this.#objection(read, newest)) ?? unexplained(read, answer));
    }
  }

  /** Guarantees 3 and 4. */
  #objection(read: Read, source: Source): Violation | undefined {
    const { offer, record, storedBy } = source;
    const limits = this.#limits[offer.pattern];
    if (limits === undefined) throw new Error(`No limits were given for ${offer.pattern}`);
    const beaten = this.#beaten(source);
    if (beaten) {
      const problem =
        beaten.length > 2
          ? 'A value made from an invalidated one was served'
          : 'An invalidated value was served';
      return { guarantee: 3, problem, records: [...beaten, read] };
    }
    if (read.began - storedBy > limits.maxAge + ROUNDING_MS) {
      return { guarantee: 4, problem: 'A value was served past its greatest age', records: [record, read] };
    }
    return undefined;
  }

  /** The source, the inputs through which a write has beaten it, and that write. */
  #beaten({ offer, record, beatenAfter }: Source): HistoryRecord[] | undefined {
    const write = this.#fences.after(beatenAfter, offer);
    if (write) return [record, write];
    for (const input of offer.inputs ?? []) {
      const sources = this.#sources.of(input).filter((source) => source.record.began < record.ended);
      const newest = sources.at(-1);
      if (newest && !sources.findLast((source) => !this.#beaten(source))) {
        return [record, ...(this.#beaten(newest) ?? [])];
      }
    }
    return undefined;
  }
}

function unexplained(read: Read, { value }: Answer): Violation {
  const problem = `No recent load or set of this key and version gave ${value ?? '"absent"'}`;
  return { guarantee: 4, problem, records: [read] };
}
