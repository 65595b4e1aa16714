/** Resolves once every suspect that has asked so far has left. */
let line: Promise<unknown> = Promise.resolve();
/** The suspect that takes the blame if this process dies now. */
let blamed: Isolation | undefined;

/**
 * A suspect is a key on which workers have died. Suspects run one at a time in the whole process, each marked in the
 * store meanwhile, so that the process's next death tells which is to blame.
 */
export class Isolation {
  private readonly mark: (isolated: boolean) => Promise<unknown>;
  /** Lets the next in line go. Set from `enter` to `leave`. */
  private makeWay: (() => void) | undefined;

  /** `mark` must not reject. */
  constructor(mark: (isolated: boolean) => Promise<unknown>) {
    this.mark = mark;
  }

  /** Resolves when the suspect may run, or to false if it has left again by then. */
  async enter(): Promise<boolean> {
    const ahead = line;
    const { promise: left, resolve: makeWay } = Promise.withResolvers<void>();
    this.makeWay = makeWay;
    line = ahead.then(() => left);
    await ahead;
    if (this.makeWay === makeWay) await this.takeBlame();
    return this.makeWay === makeWay;
  }

  /** Lets others go while it waits. It keeps the blame until one does, since its handler may still be at work. */
  leave(): void {
    this.makeWay?.();
    this.makeWay = undefined;
  }

  async end(): Promise<void> {
    if (blamed === this) {
      blamed = undefined;
      await this.mark(false);
    }
    this.leave();
  }

  private async takeBlame(): Promise<void> {
    const before = blamed;
    blamed = this;
    if (before !== this) await before?.mark(false);
    if (blamed === this) await this.mark(true);
  }
}
