import type { Draft } from '../core/draft.js';
import { unstamped } from '../core/entry.js';
import type { Definition } from '../core/key.js';
import { Tokens } from '../core/tokens.js';
import { BatchedScript } from './batched-script.js';
import type { Connections } from './connections.js';
import { isEntryKey, markKey, stateKey, versionKeys } from './names.js';
import { scanKeys } from './scan.js';

const NO_ARGS: readonly string[] = [];

/** Changes to entries from outside a load. */
export class Entries {
  private readonly connections: Connections;
  private readonly tokens = new Tokens();
  private readonly scripts: Record<
    'invalidate' | 'intend' | 'set' | 'refresh' | 'taint' | 'disown',
    BatchedScript<number>
  >;
  private readonly covers: BatchedScript<[number, Buffer | null]>;
  private settledEpoch: { readonly epoch: number; readonly done: Promise<void> } | undefined;

  constructor(connections: Connections) {
    const { cache, cacheWrites } = connections;
    this.connections = connections;
    this.covers = new BatchedScript(cache, 'cover', true);
    this.scripts = {
      invalidate: new BatchedScript(cacheWrites, 'invalidate'),
      intend: new BatchedScript(cache, 'intend'),
      set: new BatchedScript(cacheWrites, 'set'),
      refresh: new BatchedScript(cache, 'refresh'),
      taint: new BatchedScript(cacheWrites, 'taint'),
      disown: new BatchedScript(cacheWrites, 'disown'),
    };
  }

  invalidate(entryKey: string): Promise<unknown> {
    return this.scripts.invalidate.add({ keys: versionKeys(entryKey), args: NO_ARGS });
  }

  invalidateEach(entryKeys: readonly string[]): Promise<unknown> {
    return Promise.all(entryKeys.map((entryKey) => this.invalidate(entryKey)));
  }

  /**
   * Announces a `set`, and gives the intent that `set` needs. In two steps, a write that timed out and
   * arrives late cannot undo an invalidation that came after it. The intent lapses after `withinMs`.
   */
  async intend(entryKey: string, epoch: number, withinMs: number): Promise<string> {
    const intent = this.tokens.next(epoch);
    await this.scripts.intend.add({ keys: [markKey(entryKey)], args: [intent, `${withinMs}`] });
    return intent;
  }

  set(entryKey: string, intent: string, { entry, keepMs }: Draft): Promise<unknown> {
    const { flags, rest } = unstamped(entry);
    return this.scripts.set.add({
      keys: versionKeys(entryKey),
      args: [intent, this.tokens.owner, `${keepMs}`, flags],
      bytes: rest,
    });
  }

  markDue(entryKey: string): Promise<unknown> {
    return this.scripts.refresh.add({ keys: [entryKey, stateKey(entryKey)], args: NO_ARGS });
  }

  /** Flags an entry as covered by refresh-ahead. Gives its Redis's time, and enough bytes for `readHeader`. */
  async cover(entryKey: string): Promise<{ now: number; head: Buffer | null }> {
    const [now, head] = await this.covers.add({ keys: [entryKey], args: NO_ARGS });
    return { now, head };
  }

  /** In every version. */
  invalidateAll(definition: Definition): Promise<void> {
    const match = this.connections.names.everyKey(definition);
    return this.inTwoPasses(match, 0, (entryKeys) => this.invalidateEach(entryKeys));
  }

  /** Makes sure that no entry is left whose tags were in an earlier, lost index. */
  settleEpoch(epoch: number): Promise<void> {
    if (this.settledEpoch?.epoch !== epoch) {
      const done = this.disownOtherEpochs(epoch);
      this.settledEpoch = { epoch, done };
      done.catch(() => {
        if (this.settledEpoch?.done === done) this.settledEpoch = undefined;
      });
    }
    return this.settledEpoch.done;
  }

  private async disownOtherEpochs(epoch: number): Promise<void> {
    const { cache, names } = this.connections;
    if ((await cache.run((client) => client.get(names.settledEpoch))) === `${epoch}`) return;
    await this.inTwoPasses(names.everyKey(), epoch, (entryKeys) =>
      Promise.all(entryKeys.map((key) => this.scripts.disown.add({ keys: [key], args: [epoch] }))),
    );
    // Only a note that spares others the scan, so it is no failure if a full Redis refuses it.
    await cache.run((client) => client.set(names.settledEpoch, epoch)).catch(() => {});
  }

  // In one pass, a load could commit behind the scan's cursor before the cursor reached its lease.
  private async inTwoPasses(
    match: string,
    epoch: number,
    remove: (entryKeys: string[]) => Promise<unknown>,
  ): Promise<void> {
    const link = this.connections.cacheWrites.plain;
    await scanKeys(link, `${match}[sx]`, (keys) =>
      Promise.all(keys.map((key) => this.scripts.taint.add({ keys: [key], args: [epoch] }))),
    );
    await scanKeys(link, `${match}[0-9]`, (keys) => remove(keys.filter(isEntryKey)));
  }
}
