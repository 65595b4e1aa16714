import { type Header, readHeader } from '../entries/header.js';
import { NO_TIMING, type Prepared, pendingEntry } from '../entries/pending-entry.js';
import { type Target, tagOf, tagsOfKey, tagsReachedBy } from '../invalidation/inherited-tags.js';
import type { Definition } from '../keys/key.js';
import { explicitTag } from '../keys/tags.js';
import type { InputObserver } from '../origins/inputs/scope.js';
import type { Entry } from '../reader/interface.js';
import { freezeOrCopy } from '../reader/local/sharing.js';
import { undecodable } from '../reader/miss/diagnosis.js';

/** Who reads: with which definition of the key, and for which handler's load, if any. */
export interface ReadContext {
  readonly definition: Definition;
  readonly observer?: InputObserver | undefined;
}

/** The tags that some writes have invalidated. */
export type Written = ReadonlySet<string>;

/** A key's own tag, unlike an inherited one, names its version: a write reaches only that and its neighbours. */
function ownTag(target: Target, version: number): string {
  return `${version}:${tagOf(target)}`;
}

export function writtenBy(targets: readonly Target[]): Written {
  return new Set(
    targets.flatMap((target) => {
      const versions = 'name' in target ? [-1, 0, 1].map((step) => target.definition.version + step) : [];
      return [...tagsReachedBy(target), ...versions.map((version) => ownTag(target, version))];
    }),
  );
}

/** An entry in the bytes that Redis would hold. Time is `Date.now()`, which fake timers move. */
export class MemoryEntry {
  /** It has been invalidated, and is served only until its reload ends. */
  outdated = false;
  readonly header: Header;
  /** What it has inherited from its inputs. */
  readonly inheritedTags: readonly string[];
  /** What a value that is made from it inherits. */
  readonly tagsToPassOn: readonly string[];
  private readonly name: string;
  private readonly raw: Buffer;
  private readonly goneAt: number;
  private readonly tags: readonly string[];

  constructor(definition: Definition, name: string, prepared: Prepared) {
    const { entry, keepMs } = pendingEntry(definition, prepared, NO_TIMING, 0);
    this.name = name;
    this.raw = entry;
    this.header = { ...(readHeader(entry) as Header), writtenAt: Date.now() };
    this.goneAt = this.header.writtenAt + keepMs;
    this.inheritedTags = prepared.inheritedTags ?? [];
    const others = [...prepared.tags.map(explicitTag), ...this.inheritedTags];
    this.tagsToPassOn = [...tagsOfKey({ definition, name }), ...others];
    this.tags = [ownTag({ definition, name }, definition.version), tagOf({ definition }), ...others];
  }

  /** Whether Redis would still hold it. */
  get kept(): boolean {
    return Date.now() < this.goneAt;
  }

  isReachedBy(written: Written): boolean {
    return this.tags.some((tag) => written.has(tag));
  }

  /** False if it was written under another value schema, and this key's could not have produced it. */
  suits({ values }: Definition): boolean {
    return this.header.absent || values.mismatchOf(this.raw, this.header.bodyOffset) === undefined;
  }

  value({ values }: Definition): unknown {
    try {
      return this.header.absent ? undefined : values.decode(this.raw, this.header.bodyOffset);
    } catch (error) {
      throw undecodable(this.name, error);
    }
  }

  /** Inside a handler, `observer` is told what the load inherits. */
  serve({ definition, observer }: ReadContext, status: 'fresh' | 'stale', waited: boolean): Entry<unknown> {
    const value = this.value(definition);
    if (observer) observer.served(this.name, this.tagsToPassOn);
    // As a local copy would be, so that code which changes it fails in its test too.
    else if (definition.policy.local > 0 && !definition.values.hasCodec) freezeOrCopy(value);
    const ageMs = Math.max(0, Date.now() - this.header.writtenAt);
    return this.header.absent
      ? { status: 'absent', value: undefined, ageMs, waited }
      : { status, value, ageMs, waited };
  }
}
