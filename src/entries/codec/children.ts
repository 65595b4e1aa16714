import { types } from 'node:util';

/**
 * A copy of one object of a storable value, made in this realm, with `convert` applied to what it holds.
 * Bytes are not copied.
 */
export function mapChildren(value: object, convert: (child: unknown) => unknown): unknown {
  // Unlike `Array.from`, `map` keeps holes.
  if (Array.isArray(value)) return Object.assign(new Array(value.length), value).map((item) => convert(item));
  if (types.isMap(value)) return new Map(Array.from(value, ([key, item]) => [convert(key), convert(item)]));
  if (types.isSet(value)) return new Set(Array.from(value, (item) => convert(item)));
  if (types.isDate(value)) return new Date(value.getTime());
  if (types.isTypedArray(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([field, item]) => [field, convert(item)]));
}

export function isObject(value: unknown): value is object {
  return typeof value === 'object' && value !== null;
}

/** The typed arrays that can be stored, in the order of msgpackr's codes for them. It has none for the last. */
export const TYPED_ARRAYS = [
  ...[Int8Array, Uint8Array, Uint8ClampedArray, Int16Array, Uint16Array, Int32Array, Uint32Array],
  ...[Float32Array, Float64Array, BigInt64Array, BigUint64Array, Float16Array],
];
