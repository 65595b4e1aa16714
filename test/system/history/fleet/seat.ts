import type { Child } from '../../../../bench/harness/children.js';
import { recoverLoads } from './black-box.js';
import { now, type Page } from './journal.js';
import type { Member, Part } from './member.js';

/** One process of the fleet, as the runner sees it. */
export class Seat {
  readonly part: Part;
  /** When the latest of its calls that succeeded began. */
  servedAt = -Infinity;
  /** Its last page has been turned. */
  vacant = false;
  readonly #child: Child<Member>;
  #pid: number | undefined;
  #horizon = -Infinity;
  /** The beginnings of the records past the horizon that it has handed over. */
  #handedOver: number[] = [];
  #death: Promise<number> | undefined;

  constructor(part: Part, child: Child<Member>) {
    this.part = part;
    this.#child = child;
  }

  get alive(): boolean {
    return this.#death === undefined;
  }

  async start(): Promise<void> {
    this.#pid = await this.#child.api.start(this.part);
  }

  signal(signal: 'SIGSTOP' | 'SIGCONT'): void {
    process.kill(this.#pid as number, signal);
  }

  cutOff(ms: number): Promise<void> {
    return this.#child.api.cutOff(ms);
  }

  finish(): Promise<void> {
    return this.#child.api.finish();
  }

  /** With SIGKILL. */
  async kill(): Promise<void> {
    this.#death ??= this.#child.stop().then(now);
    this.#child.api.$close();
    await this.#death;
  }

  async turnPage(): Promise<Page> {
    try {
      const page = await this.#child.api.turnPage();
      this.#note(page);
      return page;
    } catch (error) {
      if (this.#death === undefined) throw new Error(`${this.part.name} died unasked: ${error}`);
      return this.#lastPage(await this.#death);
    }
  }

  #note({ records, horizon }: Page): void {
    this.#horizon = horizon;
    this.#handedOver = [...this.#handedOver, ...records.map(({ began }) => began)].filter(
      (at) => at >= horizon,
    );
    for (const record of records) {
      if ('method' in record && !record.failure) this.servedAt = Math.max(this.servedAt, record.began);
    }
  }

  #lastPage(diedAt: number): Page {
    this.vacant = true;
    const known = new Set(this.#handedOver);
    const loads = this.part.role === 'worker' ? recoverLoads(this.part.blackBox, diedAt) : [];
    return {
      records: loads.filter(({ began }) => began >= this.#horizon && !known.has(began)),
      horizon: Infinity,
    };
  }
}
