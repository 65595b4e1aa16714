import type { Definition } from './key.js';
import { unspell } from './param-encoding.js';
import type { Params } from './params.js';

/** A key as someone typed it, traced back to its definition. */
export interface KeyMatch {
  readonly definition: Definition;
  /** As a caller would pass them. */
  readonly input: Params;
  /** As Forewarm spells it. */
  readonly name: string;
}

const MOST_READINGS = 1024;

/** The text of each field, if the key fits the pattern. A field ends at the first separator. */
export function fieldsIn({ syntax }: Definition, text: string): string[] | undefined {
  if (!text.startsWith(syntax.head)) return undefined;
  const fields: string[] = [];
  let rest = text.slice(syntax.head.length);
  for (const [index, { tail }] of syntax.placeholders.entries()) {
    const last = index === syntax.placeholders.length - 1;
    const end = last ? (rest.endsWith(tail) ? rest.length - tail.length : -1) : rest.indexOf(tail);
    if (end < 1) return undefined;
    fields.push(rest.slice(0, end));
    rest = rest.slice(end + tail.length);
  }
  return rest === '' ? fields : undefined;
}

/**
 * Finds the params that a key's text stands for: `42` may be a number or a string, and the schema decides.
 * Undefined if the text does not fit the pattern. Throws `INVALID_PARAMS` if the schema takes no reading.
 */
export function matchKey(definition: Definition, text: string, others: Params): KeyMatch | undefined {
  const fields = fieldsIn(definition, text);
  if (fields === undefined) return undefined;
  let readings: Params[] = [others];
  definition.syntax.placeholders.forEach(({ field }, index) => {
    const values = unspell(fields[index] as string);
    if (definition.naming.holdsOnlyStrings(field))
      values.sort((a, b) => Number(isText(b)) - Number(isText(a)));
    readings = readings
      .flatMap((reading) => values.map((value) => ({ ...reading, [field]: value })))
      .slice(0, MOST_READINGS);
  });

  let respelled: KeyMatch | undefined;
  let firstError: unknown;
  for (const input of readings) {
    try {
      const name = definition.naming.name(definition.naming.parse(input));
      // A coercing schema takes any reading, and may turn a wrong one into another key.
      if (name.split('#')[0] === text) return { definition, input, name };
      respelled ??= { definition, input, name };
    } catch (error) {
      firstError ??= error;
    }
  }
  if (respelled) return respelled;
  throw firstError;
}

function isText(value: unknown): boolean {
  return typeof value === 'string';
}
