import { z } from 'zod';
import type { Schema } from '../schema.js';
import { fromZod3, type Zod3 } from './zod3.js';

/** A schema of any copy of zod 4, seen through the `_zod.def` that zod publishes for libraries. */
export interface Node {
  readonly _zod: {
    readonly def: Def;
    readonly constr: new (def: Def) => Node;
    /** Set if it accepts a missing field. */
    readonly optin?: string | undefined;
    /** What a lazy schema stands for. */
    readonly innerType?: Node;
  };
}

export interface Check {
  readonly _zod: { readonly def: { readonly check?: string; readonly [setting: string]: unknown } };
}

export interface Def {
  readonly type: string;
  readonly checks?: readonly Check[];
  readonly shape?: Readonly<Record<string, Node>>;
  readonly options?: readonly Node[];
  readonly innerType?: Node;
  readonly catchall?: Node | undefined;
  readonly in?: Node;
  readonly out?: Node;
  readonly entries?: Readonly<Record<string, unknown>>;
  readonly values?: readonly unknown[];
  readonly [setting: string]: unknown;
}

/** The settings that hold a schema or a list of them. `shape` holds them by name. */
export const CHILD_SETTINGS = [
  'element',
  'items',
  'rest',
  'options',
  'left',
  'right',
  'keyType',
  'valueType',
  'catchall',
  'innerType',
  'in',
  'out',
] as const;

export function treeOf(schema: Schema): Node {
  if ('_zod' in schema) return schema as unknown as Node;
  return ('_def' in schema ? fromZod3(schema as unknown as Zod3) : z.unknown()) as unknown as Node;
}

/** Looks through the wrappers that do not change what a schema accepts or yields. */
export function unwrapped(node: Node): Node {
  const { def, innerType } = node._zod;
  if (def.checks?.length) return node;
  if (def.type === 'lazy') return unwrapped(innerType as Node);
  return def.type === 'readonly' ? unwrapped(def.innerType as Node) : node;
}

/** Whether it ends in a function, whose output no schema describes. */
export function endsInTransform({ type, out }: Def): boolean {
  return type === 'transform' || (type === 'pipe' && out?._zod.def.type === 'transform');
}

/** A check that changes the value, as `.trim()` does. */
export function isOverwrite(check: Check): boolean {
  return check._zod.def.check === 'overwrite';
}

/** The values of an enum or a literal. */
export function valuesOf({ entries, values }: Def): readonly unknown[] {
  return entries ? z.core.util.getEnumValues(entries as z.core.util.EnumLike) : (values ?? []);
}
