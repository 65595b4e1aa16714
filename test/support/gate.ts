/** A promise that a test settles by hand, to hold a handler at a chosen point. */
export interface Gate<T> {
  readonly opened: Promise<T>;
  open(value: T): void;
  fail(error: unknown): void;
}

export function gate<T = void>(): Gate<T> {
  const { promise: opened, resolve: open, reject: fail } = Promise.withResolvers<T>();
  return { opened, open, fail };
}
