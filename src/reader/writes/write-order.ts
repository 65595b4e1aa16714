import {
  explicitTag,
  type KeyTarget,
  type Target,
  tagOf,
  tagsOfKey,
  tagsReachedBy,
} from '../../invalidation/inherited-tags.js';
import { ANY_TAG } from '../../keys/tags.js';

/** A write's place in line. */
export interface Turn {
  /** Resolves once the earlier writes that it concerns have left. Undefined if there are none. */
  readonly ready: Promise<unknown> | undefined;
  leave(): void;
}

/** The writes in line under one tag. */
interface Line {
  length: number;
  /** Resolves when all of them have left. */
  emptied: Promise<unknown>;
}

/** An invalidation gets into line only once another write looks there, which a bulk change rarely meets. */
interface Unlisted {
  readonly targets: readonly Target[];
  turn: Turn | undefined;
}

type Lines = Map<string, Line>;

/**
 * Makes one reader's writes take effect in the order of the calls. A write waits only for earlier ones that
 * share a key, a pattern or a tag with it, and invalidations never wait for each other.
 */
export class WriteOrder {
  private readonly invalidations: Lines = new Map();
  private readonly unlisted = new Set<Unlisted>();
  private readonly sets: Lines = new Map();
  private readonly refreshes: Lines = new Map();

  ofSet(target: KeyTarget, ownTags: readonly string[]): Turn {
    const tags = [...tagsOfKey(target), ...ownTags.map(explicitTag)];
    const key = [tagOf(target)];
    const earlier = [
      ...this.invalidationsOf(tags),
      ...inLine(this.sets, key),
      ...inLine(this.refreshes, key),
    ];
    return enter(this.sets, tags, earlier);
  }

  /** An earlier invalidation that landed later would discard the load that it asks for. */
  ofRefresh(target: KeyTarget): Turn {
    const key = [tagOf(target)];
    const tags = [...tagsOfKey(target), ...(target.definition.tags ? [explicitTag(ANY_TAG)] : [])];
    return enter(this.refreshes, key, [...this.invalidationsOf(tags), ...inLine(this.sets, key)]);
  }

  ofInvalidation(targets: readonly Target[]): Turn {
    const earlier = this.sets.size === 0 ? [] : inLine(this.sets, targets.flatMap(tagsReachedBy));
    const unlisted: Unlisted = { targets, turn: undefined };
    this.unlisted.add(unlisted);
    return {
      ready: allOf(earlier),
      leave: () => {
        this.unlisted.delete(unlisted);
        unlisted.turn?.leave();
      },
    };
  }

  private invalidationsOf(tags: readonly string[]): Promise<unknown>[] {
    for (const unlisted of this.unlisted) {
      unlisted.turn = enter(this.invalidations, unlisted.targets.flatMap(tagsReachedBy), []);
    }
    this.unlisted.clear();
    return inLine(this.invalidations, tags);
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

function inLine(lines: Lines, tags: readonly string[]): Promise<unknown>[] {
  return lines.size === 0 ? [] : tags.flatMap((tag) => lines.get(tag)?.emptied ?? []);
}

function allOf(earlier: Promise<unknown>[]): Turn['ready'] {
  return earlier.length === 0 ? undefined : Promise.all(earlier);
}

function enter(lines: Lines, tags: readonly string[], earlier: Promise<unknown>[]): Turn {
  let resolve: () => void;
  const left = new Promise<void>((resolveLeft) => (resolve = resolveLeft));
  for (const tag of tags) {
    const line = lines.get(tag);
    if (line === undefined) {
      lines.set(tag, { length: 1, emptied: left });
    } else {
      line.length++;
      line.emptied = line.emptied.then(() => left);
    }
  }
  return {
    ready: allOf(earlier),
    leave() {
      for (const tag of tags) if (--(lines.get(tag) as Line).length === 0) lines.delete(tag);
      resolve();
    },
  };
}
