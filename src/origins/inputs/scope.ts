import { AsyncLocalStorage } from 'node:async_hooks';
import type { Definition } from '../../keys/key.js';

/** What a reader tells of one `get` or `getMany` inside a handler. */
export interface InputObserver {
  /** How many loads wait, one for the next, for these keys. A worker's load of one must be told. */
  readonly depth: number;
  /** The key has nothing to serve, and waits for a load. */
  missed(name: string): void;
  /** `tags` are those of `tagsOfEntry`. `epoch` is the entry's, if it has inputs of its own. */
  served(name: string, tags: readonly string[], epoch?: number): void;
}

/** Makes what is read an input of the values that a handler is loading. */
export interface InputScope {
  /** That of the handler's own cache. A reader with another prefix has nothing to do with it. */
  readonly prefix: string | undefined;
  /** Calls `read` once the keys may be read. It must not use local copies, or entries that await a reload. */
  track<Result>(
    definition: Definition,
    names: readonly string[],
    read: (observer: InputObserver | undefined) => Promise<Result>,
  ): Promise<Result>;
}

const storage = new AsyncLocalStorage<InputScope>();

/** Set inside a handler. It is how an ordinary reader learns that it is used there. */
export function currentScope(): InputScope | undefined {
  return storage.getStore();
}

export function withScope<Result>(scope: InputScope, run: () => Result): Result {
  return storage.run(scope, run);
}
