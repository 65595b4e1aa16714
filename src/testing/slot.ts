import { settlesWithin } from '../deadline.js';
import { type Freshness, freshness, usableOnError } from '../entries/freshness.js';
import { type Header, readHeader } from '../entries/header.js';
import { NO_TIMING, type Prepared, pendingEntry, prepare } from '../entries/pending-entry.js';
import { ForewarmError } from '../errors.js';
import type { Definition } from '../keys/key.js';
import type { Params } from '../keys/params.js';
import { ANY_TAG } from '../keys/tags.js';
import type { Reason } from '../observability/events.js';
import type { Loader } from '../origins/handler.js';
import type { Entry } from '../reader/interface.js';
import { STILL_LOADING, waitTimeout } from '../reader/miss/diagnosis.js';
import { callHandler } from './call-handler.js';

interface Stored {
  readonly raw: Buffer;
  readonly header: Header;
  readonly tags: readonly string[];
  readonly goneAt: number;
}

/** What has happened to a key since its load began. */
interface Meanwhile {
  invalidated: boolean;
  readonly tags: Set<string>;
}

interface Outcome {
  readonly result: Stored | Error;
  readonly discarded: boolean;
}

const MISS = { status: 'miss', value: undefined, ageMs: undefined, waited: false } as const;

/** The draw with which the early-refresh check never fires, so that tests can count loads. */
const NEVER_EARLY = (): number => 1;

/** One key of a test reader: its entry and its running load. Time is `Date.now()`, which fake timers move. */
export class Slot {
  readonly definition: Definition;
  readonly name: string;
  running: Promise<Outcome> | undefined;
  private readonly params: Params;
  private readonly handler: Loader | undefined;
  private readonly closing: AbortSignal;
  private stored: Stored | undefined;
  private meanwhile: Meanwhile | undefined;
  private missReason: Reason = 'miss';

  constructor(definition: Definition, params: Params, handler: Loader | undefined, closing: AbortSignal) {
    this.definition = definition;
    this.name = definition.naming.name(params);
    this.params = params;
    this.handler = handler;
    this.closing = closing;
  }

  async read(wait: number): Promise<Entry<unknown>> {
    const { stored } = this;
    const state = this.state();
    if (stored && state !== 'expired') {
      if (state === 'stale') void this.load('stale');
      return this.serve(stored, state === 'stale' ? 'stale' : 'fresh', false);
    }
    if (wait === 0) {
      void this.load(this.missReason);
      return this.serveOnError(false) ?? { ...MISS };
    }
    const loading = this.loadForWaiter();
    const inTime = await settlesWithin(loading, wait);
    const result = inTime ? await loading : waitTimeout(this.name, wait, STILL_LOADING);
    this.closing.throwIfAborted();
    if (!(result instanceof Error)) return this.serve(result, 'fresh', true);
    const fallback = this.serveOnError(true);
    if (fallback) return fallback;
    throw result;
  }

  /** Validates at once, and gives the step that writes. */
  prepareSet(value: unknown): () => void {
    const stored = this.stamp(prepare(this.definition, this.params, value));
    return () => this.keep(stored);
  }

  invalidate(): void {
    if (this.meanwhile) this.meanwhile.invalidated = true;
    this.stored = undefined;
    this.missReason = 'invalidated';
  }

  invalidateTag(tag: string): void {
    this.meanwhile?.tags.add(tag).add(ANY_TAG);
    if (this.stored?.tags.some((own) => own === tag || own === ANY_TAG)) this.invalidate();
  }

  refresh(): void {
    // A running load began too early to count.
    if (this.running) void this.running.then(() => this.load('manual'));
    else void this.load('manual');
  }

  async warm(): Promise<'loaded' | 'absent'> {
    const result = this.state() === 'fresh' ? this.stored : (await this.load('warm')).result;
    if (result instanceof Error) throw result;
    return result?.header.absent ? 'absent' : 'loaded';
  }

  private state(): Freshness {
    if (this.stored === undefined) return 'expired';
    return freshness(this.stored.header, this.definition.policy, Date.now(), NEVER_EARLY);
  }

  private async loadForWaiter(): Promise<Stored | Error> {
    if (this.running) {
      const { result, discarded } = await this.running;
      if (!discarded) return result;
      if (this.stored && this.state() !== 'expired') return this.stored;
    }
    return (await this.load(this.missReason)).result;
  }

  private load(reason: Reason): Promise<Outcome> {
    this.running ??= this.run(reason).finally(() => {
      this.running = undefined;
    });
    return this.running;
  }

  private async run(reason: Reason): Promise<Outcome> {
    const meanwhile: Meanwhile = { invalidated: false, tags: new Set() };
    this.meanwhile = meanwhile;
    try {
      const { name, params } = this;
      const task = { name, params, reason, previous: async () => this.previous() };
      const result = this.stamp(await callHandler(this.requireHandler(), task, this.closing));
      const discarded = meanwhile.invalidated || result.tags.some((tag) => meanwhile.tags.has(tag));
      if (!discarded) this.keep(result);
      else this.missReason = 'invalidated';
      return { result, discarded };
    } catch (error) {
      return { result: error as Error, discarded: meanwhile.invalidated };
    }
  }

  private requireHandler(): Loader {
    if (this.handler) return this.handler;
    const { pattern, version } = this.definition;
    throw new ForewarmError(
      'WAIT_TIMEOUT',
      `No value for ${this.name}: no handler serves ${pattern} (version ${version}). Give one to createTestReader, or set the value`,
    );
  }

  private stamp(prepared: Prepared): Stored {
    const { entry, keepMs } = pendingEntry(this.definition, prepared, NO_TIMING, 0);
    const writtenAt = Date.now();
    const header = { ...(readHeader(entry) as Header), writtenAt };
    return { raw: entry, header, tags: prepared.tags, goneAt: writtenAt + keepMs };
  }

  private keep(stored: Stored): void {
    this.stored = stored.goneAt > stored.header.writtenAt ? stored : undefined;
    this.missReason = 'miss';
  }

  private previous(): unknown {
    const { stored } = this;
    return stored && Date.now() < stored.goneAt ? this.serve(stored, 'stale', false).value : undefined;
  }

  private serveOnError(waited: boolean): Entry<unknown> | undefined {
    const { stored } = this;
    if (!stored || !usableOnError(stored.header, this.definition.policy, Date.now())) return undefined;
    return this.serve(stored, 'stale', waited);
  }

  private serve({ raw, header }: Stored, status: 'fresh' | 'stale', waited: boolean): Entry<unknown> {
    const ageMs = Math.max(0, Date.now() - header.writtenAt);
    if (header.absent) return { status: 'absent', value: undefined, ageMs, waited };
    return { status, value: this.definition.values.decode(raw, header.bodyOffset), ageMs, waited };
  }
}
