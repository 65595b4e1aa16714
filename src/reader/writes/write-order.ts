import {
  type KeyTarget,
  type Target,
  tagOf,
  tagsOfKey,
  tagsReachedBy,
} from '../../invalidation/inherited-tags.js';
import { ANY_TAG, explicitTag } from '../../keys/tags.js';
import { Lines } from './lines.js';

/** A write's place in line. */
export interface Turn {
  /** Resolves once the earlier writes that it concerns have left. Undefined if there are none. */
  readonly ready: Promise<unknown> | undefined;
  leave(): void;
}

/**
 * Makes one reader's writes take effect in the order of the calls. A write waits only for earlier ones that
 * share a key, a pattern or a tag with it, and invalidations never wait for each other.
 */
export class WriteOrder {
  private readonly invalidations = new Lines();
  private readonly sets = new Lines();
  private readonly refreshes = new Lines();

  ofSet(target: KeyTarget, ownTags: readonly string[]): Turn {
    const tags = [...tagsOfKey(target), ...ownTags.map(explicitTag)];
    const key = [tagOf(target)];
    const earlier = [
      ...this.invalidations.ahead(tags),
      ...this.sets.ahead(key),
      ...this.refreshes.ahead(key),
    ];
    return { ready: allOf(earlier), leave: this.sets.enter(() => tags) };
  }

  /** An earlier invalidation that landed later would discard the load that it asks for. */
  ofRefresh(target: KeyTarget): Turn {
    const key = [tagOf(target)];
    const tags = [...tagsOfKey(target), ...(target.definition.tags ? [explicitTag(ANY_TAG)] : [])];
    const earlier = [...this.invalidations.ahead(tags), ...this.sets.ahead(key)];
    return { ready: allOf(earlier), leave: this.refreshes.enter(() => key) };
  }

  ofInvalidation(targets: readonly Target[]): Turn {
    const tags = (): string[] => targets.flatMap(tagsReachedBy);
    const earlier = this.sets.empty ? [] : this.sets.ahead(tags());
    return { ready: allOf(earlier), leave: this.invalidations.enter(tags) };
  }
}

/** Runs `write` in its turn: at once, if nothing is ahead of it. */
export async function inTurn<Result>(turn: Turn, write: () => Promise<Result>): Promise<Result> {
  try {
    if (turn.ready !== undefined) await turn.ready;
    return await write();
  } finally {
    turn.leave();
  }
}

function allOf(earlier: Promise<unknown>[]): Turn['ready'] {
  return earlier.length === 0 ? undefined : Promise.all(earlier);
}
