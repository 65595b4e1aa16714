import { types } from 'node:util';
import { rowCopier } from './row-copier.js';

/** Copies the value that it was made for. */
export type Copier = (value: unknown) => unknown;

type Fields = Record<string, unknown>;

/**
 * Prepares a decoded value to be handed to many callers. What can be frozen is frozen, and shared. A Date, Map,
 * Set, Buffer or typed array cannot be, so if the value holds any, this returns a function that copies them and
 * the objects that lead to them.
 */
export function freezeOrCopy(value: unknown): Copier | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  const plain = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
  const builtIn = plain ? undefined : builtInCopier(value);
  if (builtIn !== undefined) return builtIn;

  const parts: [field: string, copier: Copier][] = [];
  for (const field of Object.keys(value)) {
    const copier = freezeOrCopy((value as Fields)[field]);
    if (copier !== undefined) parts.push([field, copier]);
  }
  if (parts.length === 0) {
    Object.freeze(value);
    return undefined;
  }
  const isRow = !Array.isArray(value) && parts.every(([, copier]) => copier === copyDate);
  return (isRow ? rowCopier(value as Fields) : undefined) ?? partsCopier(parts);
}

function partsCopier(parts: readonly [string, Copier][]): Copier {
  return (value) => {
    const copy = (Array.isArray(value) ? value.slice() : { ...(value as Fields) }) as Fields;
    for (const [field, copier] of parts) copy[field] = copier(copy[field]);
    return copy;
  };
}

function copyDate(date: unknown): Date {
  return new Date((date as Date).getTime());
}

function builtInCopier(value: object): Copier | undefined {
  if (types.isDate(value)) return copyDate;
  if (Buffer.isBuffer(value)) return () => Buffer.from(value);
  if (types.isTypedArray(value)) return () => value.slice();
  if (!types.isMap(value) && !types.isSet(value)) return undefined;
  const items = [...value];
  const copyItems = freezeOrCopy(items);
  const copied = (): [unknown, unknown][] => (copyItems?.(items) ?? items) as [unknown, unknown][];
  return types.isMap(value) ? () => new Map(copied()) : () => new Set(copied());
}
