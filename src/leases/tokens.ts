import { randomBytes } from 'node:crypto';

/** Tokens that no other process makes. */
export class Tokens {
  /** What every token from here holds. */
  readonly owner = randomBytes(12).toString('base64url');
  private count = 0;

  /** `epoch` is that of the tag index which the write joins, or 0. lua/invalidation/fence-load.lua reads it. */
  next(epoch: number): string {
    return `${epoch} ${this.owner}${this.count++}`;
  }
}
