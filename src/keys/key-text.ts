import type { Definition } from './key.js';
import { decodeParam } from './param-encoding.js';
import type { Naming, Params } from './params.js';
import { splitKey } from './pattern.js';
import { parseWith, type Schema, shapeOf } from './schema.js';
import { fieldTypes, typeOf } from './schemas/field-types.js';
import { outputSchema } from './schemas/output-schema.js';
import { treeOf } from './schemas/tree.js';

/** A key as someone typed it, traced back to its definition. */
export interface KeyMatch {
  readonly definition: Definition;
  /** To pass to a reader as the params. The schema does not run on it again. */
  readonly input: unknown;
  /** As Forewarm spells it. */
  readonly name: string;
}

const MOST_READINGS = 1024;

export function matchOf(definition: Definition, params: Params): KeyMatch {
  const { naming } = definition;
  const input = naming.asInput(params);
  return { definition, input, name: naming.name(naming.parse(input)) };
}

/**
 * Finds the params that a key's text stands for. The text holds the schema's output, as a listed name does,
 * while `others` are input for the fields that the pattern does not name. Undefined if the text does not
 * fit the pattern. Throws `INVALID_PARAMS` if the schema could not have produced it.
 */
export function matchKey(definition: Definition, text: string, others: Params): KeyMatch | undefined {
  const { naming, syntax } = definition;
  const texts = splitKey(syntax, text);
  if (texts === undefined) return undefined;
  const { schema } = naming;
  const listed = Object.fromEntries(
    naming.fields.map((field, at) => [field.name, field.decode(texts[at] as string)]),
  );
  if (schema === undefined) return matchOf(definition, naming.parse({ ...others, ...listed }));

  if (mayBeInput(naming, schema, listed)) {
    const meant = parsedReadings(naming, texts, others).find((params) => spellsFields(naming, text, params));
    if (meant) return matchOf(definition, meant);
  }
  try {
    return matchOf(definition, asOutput(definition, schema, listed, others));
  } catch (error) {
    // It is no entry's name, but the schema may still take it, as `z.coerce.date()` takes `2026-01-01`.
    const [respelled] = parsedReadings(naming, texts, others);
    if (respelled === undefined) throw error;
    return matchOf(definition, respelled);
  }
}

/**
 * Whether only the schema can tell what is meant. A transform of the whole may add fields to be hashed, and
 * where one is given strings, `42` may be its output 42, or '42' typed without the quote.
 */
function mayBeInput(naming: Naming, schema: Schema, listed: Params): boolean {
  if (shapeOf(schema) === undefined) return true;
  const tree = treeOf(schema);
  return naming.fields.some(
    ({ name }) =>
      fieldTypes(tree, name).has('opaque') && !fieldTypes(tree, name, 'in').has(typeOf(listed[name])),
  );
}

/** Whether the params are those of `text`, apart from any that are hashed. */
function spellsFields(naming: Naming, text: string, params: Params): boolean {
  return naming.spells(text, Object.fromEntries(naming.fields.map(({ name }) => [name, params[name]])));
}

function asOutput({ pattern }: Definition, schema: Schema, listed: Params, others: Params): Params {
  const parse = (by: Schema, input: unknown, where = ''): unknown =>
    parseWith(by, input, 'INVALID_PARAMS', `Invalid params for ${pattern}${where}`);
  const params = { ...others, ...listed };
  for (const [name, field] of Object.entries(shapeOf(schema) ?? {})) {
    if (!Object.hasOwn(listed, name)) params[name] = parse(field, others[name], `: ${name}`);
  }
  return parse(
    outputSchema(treeOf(schema), () => true),
    params,
  ) as Params;
}

/** What the schema makes of each reading of the text as its input: `42` may be a number or a string. */
function parsedReadings(naming: Naming, texts: readonly string[], others: Params): Params[] {
  let readings: Params[] = [others];
  naming.fields.forEach(({ name }, at) => {
    const text = texts[at] as string;
    const values = [...decodeParam(text), ...(/^-?\d+$/.test(text) ? [BigInt(text)] : [])];
    readings = readings
      .flatMap((reading) => values.map((value) => ({ ...reading, [name]: value })))
      .slice(0, MOST_READINGS);
  });
  return readings.flatMap((reading) => {
    try {
      return [naming.parse(reading)];
    } catch {
      return [];
    }
  });
}
