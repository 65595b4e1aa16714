import { z } from 'zod';
import { type Prepared, prepare } from '../entries/pending-entry.js';
import type { Key, ValueInOf, ValueOf } from '../keys/key.js';
import { REASONS, type Reason } from '../observability/events.js';
import { parseOptions } from '../options.js';
import { type Handler, handlersOption } from '../origins/handler.js';
import type { WithParams } from '../reader/interface.js';
import { callHandler } from './call-handler.js';

export interface RunHandlerOptions<K extends Key = Key> {
  /** `ctx.reason`. Default `miss`. */
  reason?: Reason | undefined;
  /** What `ctx.previous()` gives, once it has been through the key's schema and codec. */
  previous?: ValueInOf<K> | undefined;
  /** Aborts `ctx.signal`, and rejects the call with the signal's reason. */
  signal?: AbortSignal | undefined;
}

const runOptions = z.strictObject({
  reason: z.enum(REASONS).default('miss'),
  previous: z.unknown().optional(),
  signal: z.instanceof(AbortSignal).optional(),
});

/** Runs one handler without Redis, and gives the value or the error that a reader would get. */
export async function runHandler<K extends Key>(
  handler: Handler<K>,
  ...[input, options]: WithParams<K, [options: RunHandlerOptions<K>]>
): Promise<ValueOf<K> | undefined> {
  const loader = parseOptions('runHandler: the handler', handlersOption.element, handler);
  const { reason, previous, signal } = parseOptions('runHandler', runOptions, options ?? {});
  const { key } = loader;
  const params = key.naming.parse(input);
  const decode = ({ body }: Prepared): unknown => body && key.values.decode(body, 0);
  const stored = prepare(key, params, previous);
  const task = { name: key.naming.name(params), params, reason, previous: async () => decode(stored) };
  return decode(await callHandler(loader, task, signal)) as ValueOf<K> | undefined;
}
