import { types } from 'node:util';

/** Strings that spell a value of another type. */
const LOOKALIKE = /^(?:-?\d[\d.e+-]*n?|true|false|null|NaN|-?Infinity|[+-]?\d+-\d\d-\d\dT[\d:.]+Z)$/;
const QUOTE = "'";

/**
 * Makes the function that spells one param inside a key. Unequal values get unequal text, and the text
 * never holds the separator that follows it. Undefined means that the value cannot stand in a key.
 */
export function speller(separator: string, onlyStrings: boolean): (value: unknown) => string | undefined {
  const reserved = `[%{}#\\p{Cc}\\p{Cs}${separator === '' ? '' : `\\x${separator.charCodeAt(0).toString(16)}`}]|^'`;
  const hasReserved = new RegExp(reserved, 'u');
  const everyReserved = new RegExp(reserved, 'gu');
  const escaped = (text: string): string =>
    hasReserved.test(text) ? text.replace(everyReserved, percentEncode) : text;

  return (value) => {
    switch (typeof value) {
      case 'string':
        return value === '' || (!onlyStrings && LOOKALIKE.test(value))
          ? QUOTE + escaped(value)
          : escaped(value);
      case 'number':
        return value >>> 0 === value ? `${value}` : escaped(`${value}`);
      case 'bigint':
        return escaped(`${value}n`);
      case 'boolean':
        return `${value}`;
      default:
        if (value === null) return 'null';
        return types.isDate(value) && !Number.isNaN(value.getTime())
          ? escaped(value.toISOString())
          : undefined;
    }
  };
}

function percentEncode(character: string): string {
  const code = character.charCodeAt(0).toString(16).toUpperCase();
  return code.length > 2 ? `%u${code}` : `%${code.padStart(2, '0')}`;
}

/** The same text for equal values, whatever the order of their fields, and different text otherwise. */
export function canonical(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value !== 'object' || value === null) return String(value);
  if (Array.isArray(value)) return `[${Array.from(value, canonical).join()}]`;
  if (types.isDate(value)) return `Date(${value.getTime()})`;
  if (Buffer.isBuffer(value)) return `Buffer(${value.toString('base64')})`;
  if (types.isSet(value)) return `Set(${Array.from(value, canonical).sort().join()})`;
  if (types.isMap(value)) return `Map(${Array.from(value, canonical).sort().join()})`;
  let text = '{';
  for (const field of Object.keys(value).sort()) {
    const item = (value as Record<string, unknown>)[field];
    if (item !== undefined) text += `${JSON.stringify(field)}:${canonical(item)},`;
  }
  return `${text}}`;
}
