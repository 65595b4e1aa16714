/**
 * Freezes a decoded value through and through. False if it holds a Date, Map, Set or Buffer, which
 * freezing does not protect; the value is then partly frozen, and of no further use.
 */
export function freezeDeep(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return true;
  if (!Array.isArray(value) && Object.getPrototypeOf(value) !== Object.prototype) return false;
  Object.freeze(value);
  return Object.values(value).every(freezeDeep);
}
