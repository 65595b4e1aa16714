import { types } from 'node:util';

type RowCopier = (row: unknown) => unknown;

/** An object with more fields, like an endless variety of shapes, is probably keyed by data. */
const MAX_FIELDS = 100;
const MAX_SHAPES = 500;

const copiersBySource = new Map<string, RowCopier | undefined>();

/**
 * A function that copies objects of this one's shape, with new Dates and the other fields shared. It is compiled
 * for the shape, which makes a hit on a typical database row about a third cheaper. Undefined where that is not worth it.
 */
export function rowCopier(row: Record<string, unknown>): RowCopier | undefined {
  const fields = Object.keys(row);
  // To assign `__proto__`, or a field that a frozen prototype has, would not make it the object's own.
  if (fields.length > MAX_FIELDS || fields.some((field) => field in Object.prototype)) return undefined;
  const source = fields
    .map((field) => {
      // As a JSON string, a name cannot be anything but a name.
      const access = `[${JSON.stringify(field)}]`;
      return `this${access} = ${types.isDate(row[field]) ? `new Date(row${access}.getTime())` : `row${access}`};`;
    })
    .join('');
  if (!copiersBySource.has(source) && copiersBySource.size < MAX_SHAPES)
    copiersBySource.set(source, compile(source));
  return copiersBySource.get(source);
}

/** Undefined in a process that forbids code from strings. */
function compile(assignments: string): RowCopier | undefined {
  // A constructor and not a literal: once a burst of a literal's objects has survived, V8 tenures all that it makes.
  const source = `function Row(row) { ${assignments} } Row.prototype = Object.prototype; return (row) => new Row(row);`;
  try {
    return new Function(source)() as RowCopier;
  } catch {
    return undefined;
  }
}
