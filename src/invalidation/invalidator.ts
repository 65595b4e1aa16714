import { ANY_TAG } from '../keys/tags.js';
import type { Connections } from '../redis/connections.js';
import type { Names } from '../redis/names.js';
import { Entries } from './entry-writes.js';
import { type Target, tagsReachedBy } from './inherited-tags.js';
import { PatternRegistry, WRITER_LEASE_MS } from './pattern-registry.js';
import { TagIndex } from './tag-index.js';
import { inheritedTag, ownTag } from './tag-scripts.js';
import { type Remover, TagSweeps } from './tag-sweeps.js';

/** The two steps of every invalidation, and the parts of Redis that they work on. */
export class Invalidator {
  readonly entries: Entries;
  readonly index: TagIndex;
  readonly registry: PatternRegistry;
  private readonly sweeps: TagSweeps;
  private readonly names: Names;

  constructor(connections: Connections) {
    this.names = connections.names;
    this.entries = new Entries(connections);
    this.index = new TagIndex(connections, this.entries);
    this.registry = new PatternRegistry(connections, this.entries, this.index);
    this.sweeps = new TagSweeps(connections, this.entries, this.index);
  }

  /** The first step: the entries that the targets name, or that have their tags. */
  removeEntries(targets: readonly Target[], remover: Remover): Promise<unknown> {
    // The second step needs the registry, and will mostly find this reading recent enough.
    void this.registry.read(WRITER_LEASE_MS / 2);
    const steps: Promise<unknown>[] = [];
    const entryKeys: string[] = [];
    const tags = new Set<string>();
    for (const target of targets) {
      if ('tag' in target) tags.add(target.tag).add(ANY_TAG);
      else if (target.name !== undefined) entryKeys.push(this.names.entries(target.definition)(target.name));
      else steps.push(this.entries.invalidateAll(target.definition, (keys) => remover.remove(keys)));
    }
    if (entryKeys.length > 0) steps.push(remover.remove(entryKeys));
    for (const tag of tags) steps.push(this.sweeps.sweep(ownTag(tag), remover));
    return Promise.all(steps);
  }

  /** The tags that other values may have inherited from the targets. To be asked after the first step. */
  async inheritedTagsOf(targets: readonly Target[]): Promise<string[]> {
    const inputs = await this.registry.inputs();
    if (inputs.size === 0) return [];
    const used = targets.filter(
      (target) => 'tag' in target || inputs.has(target.definition.syntax.fingerprint),
    );
    return [...new Set(used.flatMap(tagsReachedBy))];
  }

  /**
   * The second step: the values that were made from those entries, at any depth. It must follow the first, or a
   * load could begin after it and still read an old input.
   */
  removeDependants(inherited: readonly string[], remover: Remover): Promise<unknown> {
    return Promise.all(inherited.map((tag) => this.sweeps.sweep(inheritedTag(tag), remover)));
  }
}
