import { z } from 'zod';
import { ForewarmError } from '../../errors.js';
import { callback, parseOptions } from '../../options.js';
import { isObject, mapChildren } from './children.js';

export interface TypeOptions<Instance, Stored> {
  /** Stored with each instance, so it must stay the same from one deploy to the next. */
  name: string;
  /** To anything that can be stored, which includes instances of the key's other types. */
  encode(instance: Instance): Stored;
  decode(stored: Stored): Instance;
}

/** How to store the instances of one class, as `defineType` returns it. */
export interface CustomType<Instance = unknown> extends Readonly<TypeOptions<Instance, unknown>> {
  readonly class: Class<Instance>;
}

/** Not `new () => Instance`, which a private constructor would not fit. */
// biome-ignore lint/complexity/noBannedTypes: any class is meant.
type Class<Instance> = Function & { readonly prototype: Instance };

const typeOptions = z.strictObject({
  name: z.string().regex(/^[\w.-]{1,64}$/, 'must be 1 to 64 letters, digits, _, . or -'),
  encode: callback<CustomType['encode']>(),
  decode: callback<CustomType['decode']>(),
});

/** Lets the keys that list it under `types` store instances of a class, at any depth of their values. */
export function defineType<Instance, Stored>(
  type: Class<Instance>,
  options: TypeOptions<Instance, Stored>,
): CustomType<Instance> {
  if (typeof type !== 'function' || !isObject(type.prototype)) {
    throw new ForewarmError('INVALID_CONFIG', 'defineType: the first argument must be a class');
  }
  const parsed = parseOptions(`defineType(${type.name})`, typeOptions, options ?? {});
  return Object.freeze({ ...parsed, class: type }) as CustomType<Instance>;
}

export const typesOption = z
  .array(
    z.custom<CustomType>(
      (type) => Object.isFrozen(type) && typeof (type as CustomType | null)?.class === 'function',
      'must be what defineType returned',
    ),
  )
  .transform((types) => [...new Set(types)])
  .refine((types) => new Set(types.map(({ name }) => name)).size === types.length, 'two have one name');

/** The type of the instance's own class if there is one, and otherwise of one that it extends. */
export function typeOfInstance(types: readonly CustomType[], instance: object): CustomType | undefined {
  const prototype: unknown = Object.getPrototypeOf(instance);
  return (
    types.find((type) => type.class.prototype === prototype) ??
    types.find((type) => instance instanceof type.class)
  );
}

/** What each instance in a value is stored as. */
export type Instances = Map<object, { readonly name: string; readonly stored: unknown }>;

/*
 * In a value that holds instances, each is stored as a Map of one entry, from its type's name to what
 * `encode` gave. A real Map is wrapped in the same way, under a name that no type can have.
 */
const REAL_MAP = '';

export function wrapInstances(value: unknown, instances: Instances): unknown {
  const wrap = (item: unknown): unknown => {
    if (!isObject(item)) return item;
    const instance = instances.get(item);
    if (instance) return new Map([[instance.name, wrap(instance.stored)]]);
    const copy = mapChildren(item, wrap);
    return copy instanceof Map ? new Map([[REAL_MAP, copy]]) : copy;
  };
  return wrap(value);
}

/** Changes the arrays and objects of `value`, which has just been decoded, in place. */
export function reviveInstances(value: unknown, types: readonly CustomType[]): unknown {
  const revive = (item: unknown): unknown => {
    if (!isObject(item) || item instanceof Date || ArrayBuffer.isView(item)) return item;
    if (item instanceof Set) return mapChildren(item, revive);
    if (item instanceof Map) {
      const [name, stored] = item.entries().next().value as [string, object];
      return name === REAL_MAP ? mapChildren(stored, revive) : typeNamed(types, name).decode(revive(stored));
    }
    const holder = item as Record<string | number, unknown>;
    for (const step of Array.isArray(item) ? item.keys() : Object.keys(item)) {
      const child = holder[step];
      if (isObject(child)) holder[step] = revive(child);
    }
    return item;
  };
  return revive(value);
}

function typeNamed(types: readonly CustomType[], name: string): CustomType {
  const type = types.find((each) => each.name === name);
  if (type) return type;
  throw new ForewarmError(
    'SCHEMA_MISMATCH',
    `The stored value holds a "${name}", which is not among this key's \`types\` in this process`,
  );
}
