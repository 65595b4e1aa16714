import { epochOf, readHeader } from '../entries/header.js';
import type { Invalidator } from '../invalidation/invalidator.js';
import { WORKER_LEASE_MS } from '../invalidation/pattern-registry.js';
import type { TagPosition } from '../invalidation/tag-index.js';
import type { Definition } from '../keys/key.js';
import { ANY_TAG, explicitTag } from '../keys/tags.js';
import type { Loader } from './handler.js';

/** Lower than any counter of the index, so no value can join from there. */
const UNREAD = -1;

/** The position of a load that has not read the index, since its key has no tags. Its token still names the epoch. */
export function unreadPosition(epoch: number): TagPosition {
  return { epoch, counter: UNREAD };
}

/**
 * Where the tag index stood for the keys of one claim. A key without tags reads it only when its handler first
 * reads an input, which is early enough: the input's tags are the only ones that it will have.
 */
export class LoadPosition {
  position: TagPosition;
  private readonly invalidator: Invalidator;
  private readonly handler: Loader;
  private reading: Promise<void> | undefined;

  constructor(invalidator: Invalidator, handler: Loader, position: TagPosition) {
    this.invalidator = invalidator;
    this.handler = handler;
    this.position = position;
    if (position.counter !== UNREAD) this.reading = Promise.resolve();
  }

  /** Resolves once a write to a key of this kind would reach the load. Gives more tags for it to inherit. */
  async prepareInput(input: Definition): Promise<readonly string[]> {
    const { registry } = this.invalidator;
    const [tagsDiffer] = await Promise.all([
      registry.tagsDiffer(input, WORKER_LEASE_MS),
      registry.registerInput(input.syntax.fingerprint, this.position.epoch),
      this.read(),
    ]);
    return tagsDiffer ? [explicitTag(ANY_TAG)] : [];
  }

  /**
   * An input that was made from others in another life of the index may have missed their invalidations. The
   * load's value is then not stored, and takes that epoch, so that no value made from it is stored either.
   */
  sawComposedInput(epoch: number): void {
    if (epoch !== this.position.epoch) this.position = unreadPosition(epoch);
  }

  /** Whether a write that reaches this stored entry of the key would reach the load too. */
  covers(raw: Buffer): boolean {
    return epochOf(raw) === 0 || epochOf(raw) === this.position.epoch;
  }

  /** Reads an entry of the key. If it has inputs, it is read after the index, as they would be. */
  async readEntry(read: () => Promise<Buffer | null>): Promise<Buffer | null> {
    const wasRead = this.position.counter !== UNREAD;
    const raw = await read();
    if (wasRead || raw === null || !readHeader(raw) || epochOf(raw) === 0) return raw;
    await this.read();
    return read();
  }

  private read(): Promise<void> {
    this.reading ??= this.invalidator.index.begin(this.handler.timeout).then(
      ({ counter }) => {
        // The epoch stays that of the lease's token. If the index has another, the join fails.
        this.position = { epoch: this.position.epoch, counter };
      },
      (error) => {
        this.reading = undefined;
        throw error;
      },
    );
    return this.reading;
  }
}
