import { AsyncResource } from 'node:async_hooks';

/**
 * The symbols under which an `AsyncResource` remembers the context it was made in: one `context_frame`, or
 * under `--no-async-context-frame` one `kResourceStore` for each `AsyncLocalStorage`.
 */
const CONTEXT_SYMBOLS = ['kResourceStore', 'context_frame'];

const emptyContext = createEmptyContext();

/**
 * Calls `task` in an async context of its own, in which every `AsyncLocalStorage` is empty.
 * It sees nothing of its caller's context, and what it enters reaches neither its caller nor a later task.
 */
export function runInCleanContext<Result>(task: () => Result): Result {
  // `enterWith` writes to the current resource, so no two tasks may share one.
  return emptyContext.runInAsyncScope(createResource).runInAsyncScope(task);
}

function createResource(): AsyncResource {
  return new AsyncResource('forewarm', { requireManualDestroy: true });
}

/**
 * This module may first be loaded during a request, whose context a new resource inherits.
 * Node.js has no public way to leave a context without holding each of its storages.
 */
function createEmptyContext(): AsyncResource {
  const resource = createResource();
  for (const symbol of Object.getOwnPropertySymbols(resource)) {
    if (CONTEXT_SYMBOLS.includes(symbol.description ?? '')) Reflect.deleteProperty(resource, symbol);
  }
  return resource;
}
