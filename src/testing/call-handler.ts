import { pino } from 'pino';
import type { Prepared } from '../entries/pending-entry.js';
import { unpackParams } from '../keys/params.js';
import type { Loader } from '../origins/handler.js';
import { type KeyToLoad, OriginCall } from '../origins/origin-call.js';
import { abortable } from '../reader/hit/read-options.js';

const silent = pino({ level: 'silent' }, { write: () => {} });

/** Runs a handler as a worker does. Rejects with what its readers would get, or with the signal's reason. */
export async function callHandler(handler: Loader, task: KeyToLoad, signal?: AbortSignal): Promise<Prepared> {
  signal?.throwIfAborted();
  // As in a job, so that the handler never holds the caller's own objects.
  const params = unpackParams(handler.key.naming.pack(task.params));
  const call = new OriginCall(handler, [{ ...task, params }], silent);
  const [result] = await abortable(call.results, signal).catch((reason) => {
    call.cancel('the load was aborted');
    throw reason;
  });
  if (result?.kind === 'loaded') return result;
  throw result && 'error' in result ? result.error : signal?.reason;
}
