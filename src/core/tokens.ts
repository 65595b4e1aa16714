import { randomBytes } from 'node:crypto';

/** Tokens that no other process makes. */
export class Tokens {
  /** What every token from here starts with. */
  readonly owner = randomBytes(12).toString('base64url');
  private count = 0;

  next(): string {
    return this.owner + (this.count++).toString(36);
  }
}
