import { z } from 'zod';
import { runInCleanContext } from '../async-context.js';
import { prepare } from '../entries/pending-entry.js';
import { ForewarmError } from '../errors.js';
import type { Key, ValueInOf, ValueOf } from '../keys/key.js';
import { unpackParams } from '../keys/params.js';
import type { ValueReader } from '../keys/reads.js';
import { REASONS, type Reason } from '../observability/events.js';
import { parseOptions } from '../options.js';
import { type Handler, handlersOption } from '../origins/handler.js';
import { MemoryWaitGraph } from '../origins/inputs/wait-graph.js';
import { type CallHost, OriginCall } from '../origins/origin-call.js';
import { abortable } from '../reader/hit/read-options.js';
import type { WithParams } from '../reader/interface.js';
import { MemoryEntry } from './memory-entry.js';
import { SILENT } from './memory-loads.js';

export interface RunHandlerOptions<K extends Key = Key> {
  /** `ctx.reason`. Default `miss`. */
  reason?: Reason | undefined;
  /** What `ctx.previous()` gives, once it has been through the key's schema and codec. */
  previous?: ValueInOf<K> | undefined;
  /** What `ctx.get` and `ctx.getMany` read from, such as a test reader. */
  reader?: ValueReader | undefined;
  /** Aborts `ctx.signal`, and rejects the call with the signal's reason. */
  signal?: AbortSignal | undefined;
}

const runOptions = z.strictObject({
  reason: z.enum(REASONS).default('miss'),
  previous: z.unknown().optional(),
  reader: z
    .custom<ValueReader>((reader) => typeof Object(reader).getMany === 'function', 'must be a reader')
    .optional(),
  signal: z.instanceof(AbortSignal).optional(),
});

/** Runs one handler without Redis, and gives the value or the error that a reader would get. */
export async function runHandler<K extends Key>(
  handler: Handler<K>,
  ...[input, options]: WithParams<K, [options: RunHandlerOptions<K>]>
): Promise<ValueOf<K> | undefined> {
  const loader = parseOptions('runHandler: the handler', handlersOption.element, handler);
  const { reason, previous, reader, signal } = parseOptions('runHandler', runOptions, options ?? {});
  signal?.throwIfAborted();
  const { key } = loader;
  // As on their way to a worker, so that the handler never holds the caller's own objects.
  const params = unpackParams(key.naming.pack(key.naming.parse(input)));
  const name = key.naming.name(params);
  const stored = new MemoryEntry(key, name, prepare(key, params, previous));
  const toLoad = { name, params, reason, previous: async () => stored.value(key) };
  const call = runInCleanContext(() => new OriginCall(loader, [toLoad], SILENT, hostWith(reader)));
  const [result] = await abortable(call.results, signal).finally(() => call.cancel('the load was aborted'));
  if (result?.kind !== 'loaded') throw result && 'error' in result ? result.error : signal?.reason;
  return new MemoryEntry(key, name, result).serve({ definition: key }, 'fresh', true).value as
    | ValueOf<K>
    | undefined;
}

/** A call of one key, outside any cache, has no slot to free and no batch to split. */
function hostWith(given: ValueReader | undefined): CallHost {
  const reader = (): ValueReader => {
    if (given) return given;
    throw new ForewarmError(
      'INVALID_CONFIG',
      'it reads another key. Give runHandler a test reader as its option reader',
    );
  };
  return {
    source: { prefix: undefined, graph: new MemoryWaitGraph(), reader },
    release() {},
    async resume() {},
    commitEarly() {},
    loadApart() {},
  };
}
