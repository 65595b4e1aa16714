import type { Definition } from '../../keys/key.js';
import { Batcher } from '../../redis/batcher.js';
import type { Connections } from '../../redis/connections.js';
import { keyTag } from '../inherited-tags.js';
import { HeldTopics } from './held-topics.js';
import { HolderRegistry, NOTICE_LIMITS } from './holder-registry.js';

/** Tells holders of the entries that a worker has replaced. Nobody waits for them to act on it. */
export class RefreshNotices {
  private readonly heldTopics: HeldTopics;
  private readonly notices: Batcher<string, void>;

  constructor({ cache, names }: Connections) {
    const registry = new HolderRegistry(() => cache, names);
    this.heldTopics = new HeldTopics(registry);
    this.notices = new Batcher(async (tags) => {
      const { concerned } = await registry.publish({ kind: 'replaced', tags });
      if (concerned.length === 0) this.heldTopics.forget();
      return [];
    }, NOTICE_LIMITS);
  }

  /** Call it once the new entries are stored. If it fails, copies keep the old value for as long as that is fresh. */
  async replaced({ syntax: { fingerprint } }: Definition, names: readonly string[]): Promise<void> {
    if (!(await this.heldTopics.includeAny([fingerprint]))) return;
    await Promise.all(names.map((name) => this.notices.add(keyTag(fingerprint, name))));
  }
}
