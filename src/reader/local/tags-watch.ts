import { patternTag } from '../../invalidation/inherited-tags.js';
import { Snapshot } from '../../invalidation/pattern-registry.js';
import { tagsSignature } from '../../invalidation/tags-signature.js';
import type { Definition } from '../../keys/key.js';
import type { Connections } from '../../redis/connections.js';
import type { CopyStore } from './copy-store.js';

/**
 * A copy gets its tags from this reader's `tags` function. During a deploy the workers may have another one, whose
 * tags the copy would lack, so this watches for that.
 */
export class TagsWatch {
  private workers = new Snapshot({});
  /** The keys whose copies have been taken to know all their tags. */
  private readonly trusted = new Map<string, Definition>();
  private readonly connections: Connections;
  private readonly store: CopyStore;

  constructor(connections: Connections, store: CopyStore) {
    this.connections = connections;
    this.store = store;
  }

  /** If so, the key's copies are dropped once that is no longer true. */
  knowsTagsOf(definition: Definition): boolean {
    if (this.workers.tagsDiffer(definition)) return false;
    this.trusted.set(definition.slug + tagsSignature(definition), definition);
    return true;
  }

  async refresh(): Promise<void> {
    const { cache, names } = this.connections;
    this.workers = new Snapshot(await cache.run((client) => client.hgetall(names.patterns)));
    for (const [id, definition] of this.trusted) {
      if (!this.workers.tagsDiffer(definition)) continue;
      this.trusted.delete(id);
      this.store.drop({ kind: 'invalidated', tags: [patternTag(definition.syntax.fingerprint)] });
    }
  }
}
