/** Params for `count` keys of a pattern with an `{id}`. */
export function ids(count: number, from = 0): { id: string }[] {
  return Array.from({ length: count }, (_, index) => ({ id: String(from + index) }));
}
