import type { Pattern } from '../../keys/pattern.js';

type Level<T> = Map<unknown, Level<T> | T>;

/** The last step of the one path of a pattern without fields. */
const ONLY = Symbol('only');

/**
 * Finds things by a call's bare params, in a map per field. A schema gives equal output for equal input,
 * so params that are just the pattern's fields, as primitives, need validating and spelling only once.
 */
export class Aliases<T> {
  private readonly root: Level<T> = new Map();
  private readonly fields: readonly string[];

  constructor({ placeholders }: Pattern) {
    this.fields = placeholders.map(({ field }) => field);
  }

  find(input: unknown): T | undefined {
    const { fields } = this;
    if (input === undefined) return fields.length === 0 ? (this.root.get(ONLY) as T | undefined) : undefined;
    if (!isLiteral(input)) return undefined;
    let found: Level<T> | T | undefined = this.root;
    let index = 0;
    for (const field in input) {
      if (field !== fields[index++]) return undefined;
      found = (found as Level<T>).get(input[field]);
      if (found === undefined) return undefined;
    }
    return index === fields.length && index > 0 ? (found as T) : undefined;
  }

  /** `input` must have passed validation. Returns the path for `remove`, unless it cannot serve as an alias. */
  add(input: unknown, item: T): unknown[] | undefined {
    const path = this.pathOf(input);
    if (path === undefined) return undefined;
    let level = this.root;
    for (const step of path.slice(0, -1)) {
      if (!level.has(step)) level.set(step, new Map());
      level = level.get(step) as Level<T>;
    }
    level.set(path.at(-1), item);
    return path;
  }

  remove(path: readonly unknown[], level: Level<T> = this.root): void {
    const [step, ...rest] = path;
    const below = level.get(step) as Level<T> | undefined;
    if (rest.length > 0 && below !== undefined) this.remove(rest, below);
    if (rest.length === 0 || below?.size === 0) level.delete(step);
  }

  private pathOf(input: unknown): unknown[] | undefined {
    const { fields } = this;
    if (fields.length === 0) return input === undefined ? [ONLY] : undefined;
    if (!isLiteral(input)) return undefined;
    const path: unknown[] = [];
    for (const field in input) {
      const value = input[field];
      if (field !== fields[path.length] || Object(value) === value) return undefined;
      path.push(value);
    }
    return path.length === fields.length ? path : undefined;
  }
}

/** A class may hold more params in getters, which a schema reads and a loop over fields does not see. */
function isLiteral(input: unknown): input is Record<string, unknown> {
  return (input as object | null | undefined)?.constructor === Object;
}
