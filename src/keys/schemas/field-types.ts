import { endsInTransform, type Node, unwrapped, valuesOf } from './tree.js';

/**
 * The types that a schema may give a field of an object, by zod's names for them. `unknown` stands for a
 * schema that takes anything, and `opaque` for what only a function decides.
 */
export function fieldTypes(root: Node, field: string, side: 'in' | 'out' = 'out'): Set<string> {
  const objects = alternatives(root, side);
  const fields = objects.flatMap((object) => {
    const { def } = object._zod;
    if (def.type !== 'object' && def.type !== 'record') return [object];
    const schema = def.shape?.[field] ?? def.catchall ?? (def.valueType as Node | undefined);
    return schema ? alternatives(schema, side) : [];
  });
  return new Set(fields.flatMap(typesOf));
}

/** The fields that a schema of objects names in its input. */
export function inputFields(root: Node): string[] {
  return alternatives(root, 'in').flatMap((object) => Object.keys(object._zod.def.shape ?? {}));
}

/** The schemas, each of a single type, that a value may end up having passed. */
function alternatives(wrapped: Node, side: 'in' | 'out'): Node[] {
  const node = unwrapped(wrapped);
  const { def, innerType } = node._zod;
  if (side === 'out' && endsInTransform(def)) return [node];
  const children = def.options ?? [def[side], def.innerType, innerType, def.left, def.right];
  const below = (children.filter(Boolean) as Node[]).flatMap((child) => alternatives(child, side));
  return below.length === 0 || def.type === 'nullable' ? [node, ...below] : below;
}

const SYNONYMS: Record<string, string> = {
  nullable: 'null',
  template_literal: 'string',
  nan: 'number',
  any: 'unknown',
  custom: 'opaque',
};

function typesOf({ _zod: { def } }: Node): string[] {
  if (endsInTransform(def)) return ['opaque'];
  if (def.type === 'enum' || def.type === 'literal') return valuesOf(def).map(typeOf);
  return [SYNONYMS[def.type] ?? def.type];
}

/** The type of a value that can stand in a key. */
export function typeOf(value: unknown): string {
  if (value === null) return 'null';
  return typeof value === 'object' ? 'date' : typeof value;
}
