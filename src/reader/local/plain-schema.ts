import type { Schema } from '../../keys/schema.js';
import { type Check, type Def, treeOf } from '../../keys/schemas/tree.js';

const PLAIN_TYPES = new Set(['string', 'number', 'bigint', 'boolean', 'enum', 'literal']);
const PLAIN_CHECKS = new Set([
  'min_length',
  'max_length',
  'length_equals',
  'greater_than',
  'less_than',
  'multiple_of',
  'number_format',
  'bigint_format',
  'string_format',
]);

/**
 * Whether a params schema is sure to give back unchanged whatever it has once given, at any time and for any
 * caller. That holds for an object of required primitives with zod's own checks. When in doubt, it says no.
 */
export function onlyChecksFields(schema: Schema): boolean {
  const { type, checks = [], shape = {} } = treeOf(schema)._zod.def;
  return (
    type === 'object' && checks.length === 0 && Object.values(shape).every(({ _zod }) => isPlain(_zod.def))
  );
}

function isPlain(field: Def): boolean {
  // A format such as `z.uuid()` is its own check.
  const checks = [...(field.check ? [field] : []), ...(field.checks ?? []).map(({ _zod }) => _zod.def)];
  return PLAIN_TYPES.has(field.type) && checks.every(isPlainCheck);
}

/** A custom format has a function, and `z.url()` may rewrite its text. */
function isPlainCheck({ check, fn, format }: Check['_zod']['def']): boolean {
  return PLAIN_CHECKS.has(check ?? '') && fn === undefined && format !== 'url';
}
