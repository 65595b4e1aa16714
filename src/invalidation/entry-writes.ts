import { unstamped } from '../entries/header.js';
import type { PendingEntry } from '../entries/pending-entry.js';
import type { Definition } from '../keys/key.js';
import { Tokens } from '../leases/tokens.js';
import { BatchedScript } from '../redis/batched-script.js';
import type { Connections } from '../redis/connections.js';
import { isEntryKey, stateKey, versionKeys, writeFenceKey } from '../redis/names.js';
import { scanKeys } from '../redis/scan.js';

const NO_ARGS: readonly string[] = [];
const SPARE_NOTHING = [0];

/** What `invalidate` gives for an entry that it was told to spare. */
export const SPARED = -1;

/** With `reloaded` and `removed` the old entry is gone. Otherwise it still awaits its load. */
export type ReloadState = 'reloaded' | 'removed' | 'loading' | 'idle';

/** Changes to entries from outside a load. */
export class Entries {
  private readonly connections: Connections;
  private readonly tokens = new Tokens();
  private readonly scripts: Record<
    'invalidate' | 'beginSet' | 'set' | 'markDue' | 'fenceLoad' | 'dropOldEpoch' | 'isGone',
    BatchedScript<number>
  >;
  private readonly aheadMarks: BatchedScript<[number, Buffer | null]>;
  private readonly outdatedMarks: BatchedScript<[number, number]>;
  private readonly reloadChecks: BatchedScript<ReloadState>;
  private settledEpoch: { readonly epoch: number; readonly done: Promise<void> } | undefined;

  constructor(connections: Connections) {
    const { cache, cacheWrites } = connections;
    this.connections = connections;
    this.aheadMarks = new BatchedScript(cache, 'markRefreshAhead', true);
    this.outdatedMarks = new BatchedScript(cacheWrites, 'markOutdated');
    // A failover must not bring the old entry back, whether it was removed or replaced.
    this.reloadChecks = new BatchedScript(cacheWrites, 'checkReload');
    this.scripts = {
      invalidate: new BatchedScript(cacheWrites, 'invalidate'),
      beginSet: new BatchedScript(cache, 'beginSet'),
      set: new BatchedScript(cacheWrites, 'set'),
      markDue: new BatchedScript(cache, 'markDue'),
      fenceLoad: new BatchedScript(cacheWrites, 'fenceLoad'),
      dropOldEpoch: new BatchedScript(cacheWrites, 'dropOldEpoch'),
      isGone: new BatchedScript(cache, 'isGone'),
    };
  }

  /** Gives how many versions had an entry. An entry that was written at `spare` stays. */
  invalidate(entryKey: string, spare = 0): Promise<number> {
    return this.scripts.invalidate.add({ keys: versionKeys(entryKey), args: [spare] });
  }

  invalidateEach(entryKeys: readonly string[]): Promise<number[]> {
    return this.scripts.invalidate.addAll(
      entryKeys.map((entryKey) => ({ keys: versionKeys(entryKey), args: SPARE_NOTHING })),
    );
  }

  /** As `invalidate`, but this version's entry stays until `checkReload` ends it. `writtenAt` is 0 without one. */
  markOutdated(entryKey: string): Promise<[removed: number, writtenAt: number]> {
    return this.outdatedMarks.add({ keys: versionKeys(entryKey), args: NO_ARGS });
  }

  checkReload(entryKey: string, writtenAt: number, giveUp: boolean): Promise<ReloadState> {
    return this.reloadChecks.add({
      keys: [entryKey, stateKey(entryKey), writeFenceKey(entryKey)],
      args: [writtenAt, giveUp],
    });
  }

  /** For each key, whether it has no entry and nothing is about to store one. */
  async areGone(entryKeys: readonly string[]): Promise<boolean[]> {
    const items = entryKeys.map((key) => ({ keys: [key, stateKey(key), writeFenceKey(key)], args: NO_ARGS }));
    return (await Promise.all(items.map((item) => this.scripts.isGone.add(item)))).map(Boolean);
  }

  /**
   * Announces a `set`, and gives the token that `set` needs. In two steps, a write that timed out and
   * arrives late cannot undo an invalidation that came after it. The token lapses after `withinMs`.
   */
  async beginSet(entryKey: string, epoch: number, withinMs: number): Promise<string> {
    const token = this.tokens.next(epoch);
    await this.scripts.beginSet.add({ keys: [writeFenceKey(entryKey)], args: [token, `${withinMs}`] });
    return token;
  }

  /** Gives when the entry was written, or 0 if another write came in between. */
  set(entryKey: string, token: string, { entry, keepMs }: PendingEntry): Promise<number> {
    const { flags, rest } = unstamped(entry);
    return this.scripts.set.add({
      keys: versionKeys(entryKey),
      args: [token, this.tokens.owner, `${keepMs}`, flags],
      bytes: rest,
    });
  }

  markDue(entryKey: string): Promise<unknown> {
    return this.scripts.markDue.add({ keys: [entryKey, stateKey(entryKey)], args: NO_ARGS });
  }

  /** Flags an entry as covered by refresh-ahead. Gives its Redis's time, and enough bytes for `readHeader`. */
  async markRefreshAhead(entryKey: string): Promise<{ now: number; head: Buffer | null }> {
    const [now, head] = await this.aheadMarks.add({ keys: [entryKey], args: NO_ARGS });
    return { now, head };
  }

  /** In every version. */
  invalidateAll(definition: Definition, remove: (entryKeys: string[]) => Promise<unknown>): Promise<void> {
    return this.inTwoPasses(this.connections.names.everyKey(definition), 0, remove);
  }

  /** Makes sure that no entry is left whose tags were in an earlier, lost index. */
  settleEpoch(epoch: number): Promise<void> {
    if (this.settledEpoch?.epoch !== epoch) {
      const done = this.dropOldEpochs(epoch);
      this.settledEpoch = { epoch, done };
      done.catch(() => {
        if (this.settledEpoch?.done === done) this.settledEpoch = undefined;
      });
    }
    return this.settledEpoch.done;
  }

  private async dropOldEpochs(epoch: number): Promise<void> {
    const { cache, names } = this.connections;
    if ((await cache.run((client) => client.get(names.settledEpoch))) === `${epoch}`) return;
    await this.inTwoPasses(names.everyKey(), epoch, (entryKeys) =>
      Promise.all(entryKeys.map((key) => this.scripts.dropOldEpoch.add({ keys: [key], args: [epoch] }))),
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
    const connection = this.connections.cacheWrites.plain;
    await scanKeys(connection, `${match}[sx]`, (keys) =>
      Promise.all(keys.map((key) => this.scripts.fenceLoad.add({ keys: [key], args: [epoch] }))),
    );
    await scanKeys(connection, `${match}[0-9]`, (keys) => remove(keys.filter(isEntryKey)));
  }
}
