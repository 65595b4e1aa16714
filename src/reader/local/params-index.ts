import type { Definition } from '../../keys/key.js';
import type { Naming, Params } from '../../keys/params.js';
import { onlyChecksFields } from './plain-schema.js';

type Level<Item> = Map<unknown, Level<Item> | Item>;

/** The one step of the one path of a pattern without fields. */
const ONLY = Symbol('only');

/**
 * Finds items by their parsed params, in a map per field, which is quicker than to spell their key. It holds only
 * those whose params are just the pattern's fields, as primitives.
 */
export class ParamsIndex<Item> {
  private readonly root: Level<Item> = new Map();
  private readonly fields: readonly string[];
  private readonly naming: Naming;
  /** Any other schema may read the current request or the time, and so must run on every call. */
  private readonly skipsParsing: boolean;

  constructor({ syntax, naming }: Definition) {
    this.fields = syntax.placeholders.map(({ field }) => field);
    this.naming = naming;
    this.skipsParsing = naming.schema === undefined || onlyChecksFields(naming.schema);
  }

  /** `input` is as a caller gave it. Undefined also where it is invalid. */
  find(input: unknown): Item | undefined {
    const params = this.skipsParsing ? input : this.parse(input);
    if (!isLiteral(params)) return input === undefined && this.skipsParsing ? this.at({}) : undefined;
    const { fields } = this;
    let found: Level<Item> | Item | undefined = this.root;
    let index = 0;
    for (const field in params) {
      if (field !== fields[index++]) return this.at(params);
      found = (found as Level<Item>).get(params[field]);
      if (found === undefined) return undefined;
    }
    return index === fields.length && index > 0 ? (found as Item) : this.at(params);
  }

  add(params: Params, item: Item): void {
    const path = this.pathOf(params);
    if (path === undefined) return;
    let level = this.root;
    for (const step of path.slice(0, -1)) {
      if (!level.has(step)) level.set(step, new Map());
      level = level.get(step) as Level<Item>;
    }
    level.set(path.at(-1), item);
  }

  remove(params: Params): void {
    const path = this.pathOf(params);
    if (path !== undefined) removeFrom(this.root, path);
  }

  private parse(input: unknown): Params | undefined {
    try {
      return this.root.size === 0 ? undefined : this.naming.parse(input);
    } catch {
      return undefined;
    }
  }

  /** As the loop in `find`, for fields in any order. */
  private at(params: Params): Item | undefined {
    const path = this.pathOf(params);
    return path?.reduce((level, step) => (level as Level<Item> | undefined)?.get(step), this.root) as
      | Item
      | undefined;
  }

  private pathOf(params: Params): unknown[] | undefined {
    const { fields } = this;
    if (Object.keys(params).length !== fields.length) return undefined;
    const path = fields.map((field) => params[field]);
    if (path.some((value) => Object(value) === value)) return undefined;
    return path.length === 0 ? [ONLY] : path;
  }
}

function removeFrom<Item>(level: Level<Item>, [step, ...rest]: readonly unknown[]): void {
  const below = level.get(step) as Level<Item> | undefined;
  if (rest.length > 0 && below !== undefined) removeFrom(below, rest);
  if (rest.length === 0 || below?.size === 0) level.delete(step);
}

/** A class may hold more params in getters, which a schema reads and a loop over fields does not see. */
function isLiteral(input: unknown): input is Params {
  return (input as object | null | undefined)?.constructor === Object;
}
