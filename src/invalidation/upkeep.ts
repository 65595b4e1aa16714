import { setTimeout as sleep } from 'node:timers/promises';
import { allEnded } from '../concurrency.js';
import type { Definition } from '../keys/key.js';
import type { Reporter } from '../observability/reporter.js';
import type { Connections } from '../redis/connections.js';
import type { Invalidator } from './invalidator.js';
import { CopyInvalidator } from './local-copies/copy-invalidator.js';
import { type Snapshot, WORKER_LEASE_MS, WRITER_LEASE_MS } from './pattern-registry.js';
import { Removal } from './removal.js';
import { TagsAudit } from './tags-audit.js';
import { tagsRevision, tagsSignature } from './tags-signature.js';

/** From a load's look at the registry to its commit. */
const COMMIT_MS = 500;
/**
 * Older code may still run, and not know that its tags differ: release 0.1.0 does not read the registry, and a
 * signature misses some changes. Only another audit finds what it writes.
 */
const REAUDIT_AFTER_MS = [4000, 15_000, 60_000, 240_000, 900_000];

/** A key's coming audits. */
interface Reaudits {
  readonly due: number[];
  /** Nothing has shown yet that the function is new, so a sample of the entries is enough. */
  sampled: boolean;
  /** A sample has shown that it is, and the full audit has yet to succeed. */
  changed: boolean;
}

/** What a worker does for invalidation, at its start and then every second. */
export class Upkeep {
  private readonly connections: Connections;
  private readonly invalidator: Invalidator;
  private readonly copies: CopyInvalidator;
  private readonly definitions: readonly Definition[];
  private readonly reporter: Reporter;
  private readonly reaudits = new Map<Definition, Reaudits>();
  /** Keys whose entries have yet to be checked, and the registry when that was found. */
  private readonly unaudited = new Map<Definition, Snapshot>();
  private started = false;
  private working: Promise<void> | undefined;

  constructor(
    connections: Connections,
    invalidator: Invalidator,
    definitions: readonly Definition[],
    reporter: Reporter,
  ) {
    this.connections = connections;
    this.invalidator = invalidator;
    this.copies = new CopyInvalidator(connections);
    this.definitions = definitions;
    this.reporter = reporter;
  }

  /** Scans of Redis go on in the background, so that the next second's report is not held up. */
  async tick(): Promise<void> {
    const before = await this.invalidator.registry.report(this.definitions);
    for (const definition of this.definitions) {
      if (definition.tags === undefined || this.unaudited.has(definition)) continue;
      const audited = this.started || before.auditedAgainst(definition) === tagsRevision(definition);
      if (!before.knows(definition) || !audited) this.unaudited.set(definition, before);
      // The function looks the same, but what it calls may have changed.
      else if (!this.started) this.planReaudits(definition, [0, ...REAUDIT_AFTER_MS], true);
    }
    this.started = true;
    this.working ??= this.work()
      .catch((error) => error.code === 'CLOSED' || this.reporter.failed('tidying tags', error))
      .then(() => {
        this.working = undefined;
      });
  }

  /** Once this resolves after a `tick`, `invalidateTag` reaches every entry that this worker would tag. */
  async settled(): Promise<void> {
    await this.working;
  }

  private async work(): Promise<void> {
    const { index, entries, registry } = this.invalidator;
    await index.tidy();
    await Promise.all([entries.settleEpoch(index.epoch), registry.inputs(WORKER_LEASE_MS)]);
    await allEnded(Array.from(this.unaudited, ([definition, before]) => this.adopt(definition, before)));
    await allEnded(Array.from(this.reaudits, ([definition, plan]) => this.reauditIfDue(definition, plan)));
  }

  private planReaudits(definition: Definition, afterMs: readonly number[], sampled: boolean): void {
    const now = performance.now();
    this.reaudits.set(definition, { due: afterMs.map((ms) => now + ms), sampled, changed: false });
  }

  private async reauditIfDue(definition: Definition, plan: Reaudits): Promise<void> {
    if ((plan.due[0] ?? Infinity) > performance.now()) return;
    if (
      plan.sampled &&
      (await new TagsAudit(this.connections, this.invalidator, definition, true).run(true)) > 0
    ) {
      plan.sampled = false;
      plan.changed = true;
    }
    if (!plan.sampled) await this.audit(definition, !plan.changed, plan.changed);
    plan.changed = false;
    plan.due.shift();
  }

  /** Brings a key's entries in line with a tags function that is new, or may be. */
  private async adopt(definition: Definition, before: Snapshot): Promise<void> {
    const signature = tagsSignature(definition);
    // Once their leases have run out, other writers know of this function, and add `ANY_TAG` to what they write.
    const otherWorkers = before.otherSignatures(definition).length > 0;
    await sleep(otherWorkers ? WORKER_LEASE_MS + COMMIT_MS : WRITER_LEASE_MS);
    const sameBehaviour = !otherWorkers && before.auditedAgainst(definition)?.startsWith(signature) === true;
    await this.audit(definition, sameBehaviour, otherWorkers);
    await this.invalidator.registry.recordAudit(definition, tagsRevision(definition));
    this.unaudited.delete(definition);
    this.planReaudits(definition, REAUDIT_AFTER_MS, sameBehaviour);
  }

  private async audit(definition: Definition, trustsUnknown: boolean, changed = false): Promise<void> {
    const { connections, invalidator } = this;
    const dropped = await new TagsAudit(connections, invalidator, definition, trustsUnknown).run();
    if (dropped === 0 && !changed) return;
    this.reporter.log.info({ pattern: definition.pattern, dropped }, 'the tags function has changed');
    // Its dependants inherited the old function's tags, perhaps from an entry that has expired since.
    const targets = [{ definition }];
    const inherited = await invalidator.inheritedTagsOf(targets);
    await this.copies.after(
      targets,
      invalidator.removeDependants(inherited, new Removal(invalidator.entries)),
    );
  }
}
