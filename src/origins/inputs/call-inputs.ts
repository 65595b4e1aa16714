import { ForewarmError } from '../../errors.js';
import { tagsOfKey } from '../../invalidation/inherited-tags.js';
import type { Definition } from '../../keys/key.js';
import type { ValueReader } from '../../keys/reads.js';
import { ANY_TAG, explicitTag } from '../../keys/tags.js';
import { InheritedTagSet, tooManyInputs } from './inherited-tag-set.js';
import { InputWaits, type Wait, type WaitingCall } from './input-waits.js';
import { type InputObserver, type InputScope, withScope } from './scope.js';
import { nodeOf, type WaitGraph } from './wait-graph.js';

/** How many loads may wait one for the next. It ends a recursion that names a new key at every step. */
const MAX_DEPTH = 32;

/** Where one call's inputs come from. */
export interface InputSource {
  readonly prefix: string | undefined;
  readonly graph: WaitGraph;
  reader(): ValueReader;
  /** Resolves once a write to a key of this kind would reach the call's values. Gives more tags to inherit. */
  prepare?(definition: Definition): Promise<readonly string[]>;
  /** An input has inputs of its own, which are in the tag index of this epoch. */
  sawComposed?(epoch: number): void;
}

interface LoadedKey {
  readonly name: string;
  readonly request?: { readonly depth?: number | undefined };
}

/** The inputs of one call to a handler: those of the whole call, and those of each key in it. */
export class CallInputs {
  private readonly definition: Definition;
  private readonly keys: readonly LoadedKey[];
  private readonly source: InputSource;
  private readonly call: WaitingCall;
  /** By the key's place in the call; under undefined, those of every key. */
  private readonly tags = new Map<number | undefined, InheritedTagSet>();
  private waits: InputWaits | undefined;
  private unservedReads = 0;
  private closed = false;

  constructor(definition: Definition, keys: readonly LoadedKey[], source: InputSource, call: WaitingCall) {
    this.definition = definition;
    this.keys = keys;
    this.source = source;
    this.call = call;
  }

  /** How long the call has waited for inputs, and so left the origin alone. */
  get waitedMs(): number {
    return this.waits?.waitedMs ?? 0;
  }

  /** Whether an input has failed, or is still awaited. A failure of the call then says nothing of its own origin. */
  get anyMissing(): boolean {
    return this.unservedReads > 0;
  }

  /** Whatever `run` reads, through any reader, is an input of the key at `place`, or else of every key. */
  within<Result>(place: number | undefined, run: () => Result): Result {
    if (this.closed) return run();
    const track: InputScope['track'] = (definition, names, read) =>
      this.closed ? read(undefined) : this.track(place, definition, names, read);
    return withScope({ prefix: this.source.prefix, track }, run);
  }

  /** The `get` and `getMany` of the key at `place`, or else of the whole call. */
  readerFor(place: number | undefined): ValueReader {
    const { source } = this;
    return {
      get: (key, ...args) => this.within(place, () => source.reader().get(key, ...args)),
      getMany: (key, paramsList, options) =>
        this.within(place, () => source.reader().getMany(key, paramsList, options)),
    };
  }

  /** Throws `INVALID_VALUE` past the limit. */
  inheritedBy(place: number): string[] | undefined {
    const [shared, own] = [this.tags.get(undefined), this.tags.get(place)];
    if (shared?.overflowed || own?.overflowed) throw tooManyInputs(this.definition.pattern);
    const all = shared && own ? new InheritedTagSet().add(shared.tags).add(own.tags) : (shared ?? own);
    if (all?.overflowed) throw tooManyInputs(this.definition.pattern);
    return all?.tags.size ? [...all.tags] : undefined;
  }

  close(): void {
    this.closed = true;
    this.waits?.close();
  }

  private async track<Result>(
    place: number | undefined,
    definition: Definition,
    names: readonly string[],
    read: (observer: InputObserver) => Promise<Result>,
  ): Promise<Result> {
    const tags = this.tags.getOrInsertComputed(place, () => new InheritedTagSet());
    this.unservedReads += names.length;
    tags.add((await this.source.prepare?.(definition)) ?? []);
    // Before the read, since a handler may catch its failure and make a value of that.
    for (const name of names) tags.add(tagsOfKey({ definition, name }));
    if (tags.overflowed) throw tooManyInputs(this.definition.pattern);

    const depth = 1 + Math.max(...this.keys.map((key) => key.request?.depth ?? 0));
    if (depth > MAX_DEPTH) throw tooDeep(this.definition.pattern);
    let unserved = names.length;
    let wait!: Wait;
    try {
      return await new Promise<Result>((resolve, fail) => {
        wait = { inputs: new Set(), fail, finished: false };
        read({
          depth,
          missed: (name) => this.openWaits().add(wait, nodeOf(definition, name)),
          served: (name, inherited, epoch) => {
            unserved--;
            this.unservedReads--;
            wait.inputs.delete(nodeOf(definition, name));
            tags.add(inherited);
            if (epoch !== undefined) this.source.sawComposed?.(epoch);
          },
        }).then(resolve, fail);
      });
    } finally {
      // There is no value to take the tags from.
      if (unserved > 0 && definition.tags) tags.add([explicitTag(ANY_TAG)]);
      wait.finished = true;
      await this.waits?.finish(wait);
    }
  }

  private openWaits(): InputWaits {
    const { definition, keys, source, call } = this;
    this.waits ??= new InputWaits(
      keys.map(({ name }) => nodeOf(definition, name)),
      source.graph,
      call,
    );
    if (this.closed) this.waits.close();
    return this.waits;
  }
}

function tooDeep(pattern: string): ForewarmError {
  return new ForewarmError(
    'LOAD_FAILED',
    `The inputs of ${pattern} are past the limit of ${MAX_DEPTH} levels. Check that the recursion ends`,
  );
}
