import { types } from 'node:util';

/** A cached value in JSON's types. `JSON.stringify` alone would throw at a BigInt, and empty a Map. */
export function jsonValue(value: unknown): unknown {
  if (typeof value === 'bigint') return `${value}`;
  if (typeof value !== 'object' || value === null) return value;
  if (Buffer.isBuffer(value)) return value.toString('base64');
  if (Array.isArray(value) || types.isMap(value) || types.isSet(value)) return Array.from(value, jsonValue);
  if (typeof (value as { toJSON?: unknown }).toJSON === 'function') return value;
  return Object.fromEntries(Object.entries(value).map(([field, item]) => [field, jsonValue(item)]));
}
