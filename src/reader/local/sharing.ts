type Copier = () => unknown;

/**
 * Prepares a decoded value to be handed to many callers. What can be frozen is frozen, and shared. A Date,
 * Map, Set or Buffer cannot be, so if the value holds any, this returns a function that copies them and
 * the objects that lead to them.
 */
export function freezeOrCopy(value: unknown): Copier | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  const plain = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
  if (!plain) return builtInCopier(value);

  const fields: string[] = [];
  const copiers: Copier[] = [];
  for (const [field, item] of Object.entries(value)) {
    const copier = freezeOrCopy(item);
    if (copier !== undefined) {
      fields.push(field);
      copiers.push(copier);
    }
  }
  if (fields.length === 0) {
    Object.freeze(value);
    return undefined;
  }
  return () => {
    const copy = (Array.isArray(value) ? value.slice() : { ...value }) as Record<string, unknown>;
    for (let index = 0; index < fields.length; index++)
      copy[fields[index] as string] = (copiers[index] as Copier)();
    return copy;
  };
}

function builtInCopier(value: object): Copier {
  if (value instanceof Date) {
    const time = value.getTime();
    return () => new Date(time);
  }
  if (Buffer.isBuffer(value)) return () => Buffer.from(value);
  if (value instanceof Map || value instanceof Set) {
    const items = [...value];
    const copyItems = (freezeOrCopy(items) ?? (() => items)) as () => [unknown, unknown][];
    return value instanceof Map ? () => new Map(copyItems()) : () => new Set(copyItems());
  }
  // A value from another realm, as under Jest.
  return () => structuredClone(value);
}
