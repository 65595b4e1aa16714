import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Definition, slugOf } from '../keys/key.js';
import { isCluster } from '../redis/client.js';
import { type Runner, unavailable } from '../redis/connection.js';
import type { Connections } from '../redis/connections.js';
import { monotonicNow } from '../redis/monotonic.js';
import { runScript, type ScriptName } from '../redis/scripts.js';
import { serverInfo } from '../redis/server-info.js';
import type { Entries } from './entry-writes.js';
import type { TagIndex } from './tag-index.js';
import { tagsSignature } from './tags-signature.js';

/** A writer trusts what it read for this long, and whoever adds to the registry waits as long to rely on it. */
export const WRITER_LEASE_MS = 50;
/** The same for a worker's loads. It outlasts the second between two reports, which read the registry too. */
export const WORKER_LEASE_MS = 1500;

/** As in lua/invalidation/registry-report.lua: workers that have not reported for this long have stopped. */
const SILENT_MS = 5000;
const COMPLETE = 'complete';

/** The workers that have one tags function for a key. */
interface TagsReport {
  readonly signature: string;
  readonly reportedAt: number;
}

/** The registry at one moment. lua/lib/registry.lua describes its fields. */
export class Snapshot {
  /** Fingerprints. */
  readonly inputs = new Set<string>();
  private readonly fields: Record<string, string>;
  /** By slug. */
  private readonly reports = new Map<string, TagsReport[]>();
  /** Every load and `set` asks. */
  private readonly verdicts = new Map<Definition, boolean>();

  constructor(fields: Record<string, string>) {
    this.fields = fields;
    for (const [field, time] of Object.entries(fields)) {
      const [kind, name = '', signature = ''] = field.split(' ');
      if (kind === 'input') this.inputs.add(name);
      if (kind === 'tags') this.reports.getOrInsert(name, []).push({ signature, reportedAt: +time });
    }
  }

  get complete(): boolean {
    return this.fields.inputs === COMPLETE;
  }

  /** Whether a worker has reported this very tags function. */
  knows(definition: Definition): boolean {
    return this.reportsOf(definition.slug).some(({ signature }) => signature === tagsSignature(definition));
  }

  /**
   * The signatures of the other tags functions that workers have for this key. A neighbouring version's counts, since
   * a write to it reaches this one, unless its workers stopped before this version's did.
   */
  otherSignatures(definition: Definition): string[] {
    const { slug, pattern, version } = definition;
    const own = this.reportsOf(slug);
    const lastReportAt = Math.max(...own.map(({ reportedAt }) => reportedAt));
    const neighbours = [version - 1, version + 1]
      .flatMap((other) => this.reportsOf(slugOf(pattern, other)))
      .filter(({ reportedAt }) => reportedAt > lastReportAt - SILENT_MS);
    return [...own, ...neighbours]
      .map(({ signature }) => signature)
      .filter((signature) => signature !== tagsSignature(definition));
  }

  /** Whether some worker would give this key's entries tags that `definition` may not. */
  tagsDiffer(definition: Definition): boolean {
    return this.verdicts.getOrInsertComputed(definition, () =>
      this.otherSignatures(definition).some((signature) => signature !== ''),
    );
  }

  auditedAgainst({ slug }: Definition): string | undefined {
    return this.fields[`audited ${slug}`];
  }

  private reportsOf(slug: string): readonly TagsReport[] {
    return this.reports.get(slug) ?? [];
  }
}

/**
 * What a writer must know of code that it has never imported: which patterns other values are made from, and
 * how the workers tag each key. It lives beside the entries, so that a plain write needs no `queueRedis`.
 */
export class PatternRegistry {
  private readonly connections: Connections;
  private readonly entries: Entries;
  private readonly index: TagIndex;
  private latest: { readonly sentAt: number; readonly snapshot: Promise<Snapshot> } | undefined;
  private rebuilding: Promise<void> | undefined;
  /** By epoch and fingerprint. */
  private readonly registrations = new Map<string, Promise<void>>();

  constructor(connections: Connections, entries: Entries, index: TagIndex) {
    this.connections = connections;
    this.entries = entries;
    this.index = index;
  }

  read(leaseMs = WRITER_LEASE_MS): Promise<Snapshot> {
    const { latest } = this;
    if (latest !== undefined && monotonicNow() - latest.sentAt < leaseMs) return latest.snapshot;
    const { cache, names } = this.connections;
    return this.remember(() => cache.run((client) => client.hgetall(names.patterns)));
  }

  async tagsDiffer(definition: Definition, leaseMs?: number): Promise<boolean> {
    return (await this.read(leaseMs)).tagsDiffer(definition);
  }

  /** The fingerprints of all patterns that are inputs. To be asked after a change, since a load may begin during it. */
  async inputs(leaseMs?: number): Promise<ReadonlySet<string>> {
    const snapshot = await this.read(leaseMs);
    if (snapshot.complete) return snapshot.inputs;
    try {
      this.rebuilding ??= this.rebuild().finally(() => {
        this.rebuilding = undefined;
      });
      await this.rebuilding;
    } catch (error) {
      if (await this.mayHaveBeenLost()) throw error;
    }
    return (await this.read()).inputs;
  }

  /** Once this resolves, every write to the pattern that ends later looks for its dependants. */
  registerInput(fingerprint: string, epoch: number): Promise<void> {
    const id = `${epoch} ${fingerprint}`;
    let registered = this.registrations.get(id);
    if (registered === undefined) {
      registered = this.register(fingerprint);
      this.registrations.set(id, registered);
      registered.catch(() => this.registrations.delete(id));
    }
    return registered;
  }

  /** Reports a worker's tags functions, and gives the registry as it was before. */
  report(definitions: readonly Definition[]): Promise<Snapshot> {
    const own = definitions.map((definition) => `tags ${definition.slug} ${tagsSignature(definition)}`);
    return this.remember(async () => {
      const reply = await this.call<string[]>(this.connections.cache, 'registryReport', own);
      const fields: Record<string, string> = {};
      for (let at = 0; at < reply.length; at += 2) fields[reply[at] as string] = reply[at + 1] as string;
      return fields;
    });
  }

  async recordAudit({ slug }: Definition, against: string): Promise<void> {
    const { cache, names } = this.connections;
    // Only a note that spares others the audit, so it is no failure if a full Redis refuses it.
    await cache.run((client) => client.hset(names.patterns, `audited ${slug}`, against)).catch(() => {});
  }

  private remember(fetch: () => Promise<Record<string, string>>): Promise<Snapshot> {
    const latest = { sentAt: monotonicNow(), snapshot: fetch().then((fields) => new Snapshot(fields)) };
    this.latest = latest;
    latest.snapshot.catch(() => {
      if (this.latest === latest) this.latest = undefined;
    });
    return latest.snapshot;
  }

  // The index comes first, since that is where a lost registry is rebuilt from.
  private async register(fingerprint: string): Promise<void> {
    await this.index.inputPatterns(fingerprint);
    const listedMs = await this.call<number>(this.connections.cacheWrites, 'registryAddInput', [fingerprint]);
    // Redis's time is cut to whole milliseconds, and a timer may fire one early.
    if (listedMs <= WRITER_LEASE_MS) await sleep(WRITER_LEASE_MS - Math.max(0, listedMs) + 2);
  }

  private async rebuild(): Promise<void> {
    const { cache } = this.connections;
    const token = await this.call<string>(cache, 'registryRebuild', [randomUUID()]);
    if (token !== COMPLETE) {
      const { epoch, fingerprints } = await this.index.inputPatterns();
      // Entries of an earlier index may have been made from patterns that this one does not list.
      await this.entries.settleEpoch(epoch);
      if ((await this.call(cache, 'registryRebuild', [token, 'finish', ...fingerprints])) !== COMPLETE) {
        throw unavailable('it lost data during the call');
      }
    }
    this.latest = undefined;
  }

  /** One server that has evicted nothing cannot have lost the registry and kept an entry. */
  private async mayHaveBeenLost(): Promise<boolean> {
    const { cache } = this.connections;
    return isCluster(cache.client) || (await serverInfo(cache)).some(({ evictedKeys }) => evictedKeys > 0);
  }

  private call<Reply>(runner: Runner, script: ScriptName, args: readonly string[]): Promise<Reply> {
    return runScript(runner, script, { keys: [this.connections.names.patterns], args });
  }
}
