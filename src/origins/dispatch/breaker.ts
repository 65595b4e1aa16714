import type { ForewarmError } from '../../errors.js';
import type { Params } from '../../keys/params.js';

export interface GoodKey {
  readonly name: string;
  readonly params: Params;
}

/** This many different keys must fail in a row before the origin is suspected. */
const SUSPECT_AFTER = 5;
const CANARIES = 2;
/** Where this process has loaded nothing yet, this many keys that Redis still holds must fail instead. */
const CACHED_WITNESSES = 3;
const PROBE_EVERY_MS = 1000;
/** Probes are made of requests. After this long without one, nothing is known of the origin any more. */
const FORGET_AFTER_MS = 3000;

/**
 * One pattern's circuit breaker. A run of bad ids looks just like an outage, so failures only make it load
 * a canary: a key that loaded lately. It opens if the canaries fail too. Any success closes it, and so does a
 * spell without requests.
 */
export class Breaker {
  /** Set while it is open: the failure that opened it, or a later one. */
  openedBy: ForewarmError | undefined;
  lastSuccessAt = -Infinity;
  /** The newest is last. */
  private goodKeys: GoodKey[] = [];
  /** Keys that have failed since the last success. */
  private readonly failed = new Set<string>();
  /** Those of them that are known to have loaded before. */
  private readonly witnesses = new Set<string>();
  private nextProbeAt = -Infinity;
  /** A canary answers one failure or probe, so that one which proves nothing is not loaded again for ever. */
  private canaryOwed = false;
  private justOpened = false;

  succeeded(key: GoodKey, now: number): void {
    if (this.goodKeys.at(-1)?.name !== key.name) this.goodKeys = [...this.goodKeys, key].slice(-CANARIES);
    this.lastSuccessAt = now;
    this.close();
  }

  /**
   * `alone` is unset where the key failed with a whole batch, which may be another key's fault. `cached` tells
   * that Redis holds an old entry of the key.
   */
  failedWith(
    error: ForewarmError,
    name: string,
    how: { alone: boolean; cached: boolean },
    now: number,
  ): void {
    if (this.openedBy !== undefined) {
      this.openedBy = error;
      return;
    }
    this.canaryOwed = true;
    if (this.failed.size < SUSPECT_AFTER) this.failed.add(name);
    const witness = this.isGood(name) || (how.cached && this.witnesses.size < CACHED_WITNESSES);
    if (how.alone && witness) this.witnesses.add(name);

    const proven = this.goodKeys.length > 0 ? !this.untested() : this.witnesses.size >= CACHED_WITNESSES;
    if (this.failed.size >= SUSPECT_AFTER && proven) {
      this.openedBy = error;
      this.justOpened = true;
      this.canaryOwed = false;
      this.nextProbeAt = now + PROBE_EVERY_MS;
    } else if (this.isGood(name)) {
      this.nextProbeAt = now;
    }
  }

  /** The failure that opened it, to the first caller after that. */
  takeOpening(): ForewarmError | undefined {
    const { justOpened } = this;
    this.justOpened = false;
    return justOpened ? this.openedBy : undefined;
  }

  /**
   * Whether a request may go to the origin. While the breaker is open there is one probe a second: a request
   * and a canary by turns, since the request may be for a bad id.
   */
  admits(now: number): boolean {
    const lastProbeAt = this.nextProbeAt - PROBE_EVERY_MS;
    if (this.openedBy !== undefined && now - lastProbeAt > FORGET_AFTER_MS) this.close();
    if (this.openedBy === undefined) return true;
    if (this.canaryOwed || !this.takeProbe(now)) return false;
    this.canaryOwed = this.goodKeys.length > 0;
    return true;
  }

  /** A batch has made no call, as for a key in its backoff. A hot key must not use up every probe in that way. */
  skipped(now: number): void {
    if (this.openedBy !== undefined) this.nextProbeAt = Math.min(this.nextProbeAt, now);
  }

  /** The key to load now in order to test the origin, if any. */
  takeCanary(now: number): GoodKey | undefined {
    if (!this.canaryOwed || this.failed.size < SUSPECT_AFTER) return undefined;
    const canary = this.openedBy === undefined ? this.untested() : this.goodKeys.at(-1);
    if (canary === undefined || !this.takeProbe(now)) return undefined;
    this.canaryOwed = false;
    return canary;
  }

  private close(): void {
    this.openedBy = undefined;
    if (this.failed.size === 0) return;
    this.failed.clear();
    this.witnesses.clear();
  }

  private takeProbe(now: number): boolean {
    if (now < this.nextProbeAt) return false;
    this.nextProbeAt = now + PROBE_EVERY_MS;
    return true;
  }

  private isGood(name: string): boolean {
    return this.goodKeys.some((key) => key.name === name);
  }

  /** The newest good key that has not failed since the last success. */
  private untested(): GoodKey | undefined {
    return this.goodKeys.findLast(({ name }) => !this.witnesses.has(name));
  }
}
