import { grace } from '../entries/freshness.js';
import { epochOf, readHeader } from '../entries/header.js';
import type { Definition } from '../keys/key.js';
import type { Params } from '../keys/params.js';
import { ANY_TAG, tagsOf } from '../keys/tags.js';
import type { Connections } from '../redis/connections.js';
import { parseEntryKey } from '../redis/names.js';
import { scanKeys } from '../redis/scan.js';
import type { Invalidator } from './invalidator.js';

const SAMPLE_ENTRIES = 1000;
const SAMPLE_PAGES = 20;

/**
 * Runs a key's tags function on each of its stored entries, and drops those that the index does not list under
 * every tag that the function gives. Other code wrote them, and `invalidateTag` would miss them.
 */
export class TagsAudit {
  private readonly connections: Connections;
  private readonly invalidator: Invalidator;
  private readonly definition: Definition;
  private readonly trustsUnknown: boolean;
  private dropped = 0;

  /** With `trustsUnknown`, an entry whose tags cannot be worked out is taken to have the right ones. */
  constructor(
    connections: Connections,
    invalidator: Invalidator,
    definition: Definition,
    trustsUnknown: boolean,
  ) {
    this.connections = connections;
    this.invalidator = invalidator;
    this.definition = definition;
    this.trustsUnknown = trustsUnknown;
  }

  /** Checks every entry, or with `sample` a bounded number. Gives how many it dropped. */
  async run(sample = false): Promise<number> {
    const { cache, names } = this.connections;
    let left = sample ? SAMPLE_ENTRIES : Infinity;
    const checkPage = (page: string[]): Promise<unknown> => {
      const entryKeys = page.slice(0, left);
      left -= entryKeys.length;
      return Promise.all(entryKeys.map((key) => this.check(key)));
    };
    await scanKeys(cache, names.entries(this.definition)('*'), checkPage, sample ? SAMPLE_PAGES : Infinity);
    return this.dropped;
  }

  private async check(entryKey: string, mayRepeat = true): Promise<void> {
    const raw = await this.read(entryKey);
    if (!raw || (await this.isReachable(entryKey, raw))) return;
    // An entry that was removed or replaced since the read may have left the index for that reason.
    if (mayRepeat && !(await this.read(entryKey))?.equals(raw)) return this.check(entryKey, false);
    this.dropped++;
    await this.invalidator.entries.invalidate(entryKey);
  }

  private async read(entryKey: string): Promise<Buffer | null | undefined> {
    return (await this.connections.cache.run((client) => client.mgetBuffer(entryKey)))[0];
  }

  private async isReachable(entryKey: string, raw: Buffer): Promise<boolean> {
    const { index } = this.invalidator;
    const { policy } = this.definition;
    const tags = this.expectedTags(parseEntryKey(entryKey).name, raw);
    if (tags === undefined ? this.trustsUnknown : await index.lists(entryKey, tags)) return true;
    if (await index.lists(entryKey, [ANY_TAG])) return true;
    if (tags !== undefined || epochOf(raw) === 0) return false;
    // Its tags may well be right. It stays, until any tag is invalidated.
    const keepMs = (readHeader(raw)?.ttl ?? 0) + grace(policy);
    return index.join(await index.begin(0), entryKey, keepMs, [ANY_TAG]);
  }

  /** Undefined if they depend on params that the name holds only as a hash. */
  private expectedTags(name: string, raw: Buffer): readonly string[] | undefined {
    const { definition } = this;
    const header = readHeader(raw);
    if (header === undefined) return [];
    let guessed = false;
    const [spelled = '', hashed] = name.split('#');
    const known = definition.naming.paramsOf(spelled) ?? {};
    const watched = new Proxy<Params>(known, {
      get(_known, field) {
        guessed ||= !(field in known);
        return known[field as string];
      },
      has(_known, field) {
        guessed ||= !(field in known);
        return field in known;
      },
      getOwnPropertyDescriptor(_known, field) {
        guessed ||= !(field in known);
        return Object.getOwnPropertyDescriptor(known, field);
      },
      ownKeys() {
        guessed = true;
        return [];
      },
    });
    try {
      const value = header.absent ? undefined : definition.values.decode(raw, header.bodyOffset);
      const tags = tagsOf(definition, hashed === undefined ? known : watched, value);
      return guessed ? undefined : tags;
    } catch {
      // The function would not have let such a value be stored, so it has no tags for it.
      return guessed ? undefined : [];
    }
  }
}
