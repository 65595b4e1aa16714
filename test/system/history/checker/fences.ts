import { type Offer, scopes, type Write } from './records.js';

/** Per scope, the write that began last among those that have taken effect. It implies all the others. */
export class Fences {
  readonly #latest = new Map<string, Write>();

  raise(scope: string, write: Write): void {
    const known = this.#latest.get(scope);
    if (known === undefined || known.began < write.began) this.#latest.set(scope, write);
  }

  /** A write that covers the offer and began after `time`. */
  after(time: number, offer: Offer): Write | undefined {
    return [scopes.key(offer), scopes.all(offer.pattern), ...offer.tags.map(scopes.tag)]
      .map((scope) => this.#latest.get(scope))
      .find((write) => write !== undefined && write.began > time);
  }
}
