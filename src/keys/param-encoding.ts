import { types } from 'node:util';

/** Strings that may spell a value of another type. */
const LOOKALIKE = /^(?:-?\d[\d.e+-]*n?|true|false|null|NaN|-?Infinity|[+-]?\d+-\d\d-\d\dT[\d:.]+Z)$/;
const QUOTE = "'";

/**
 * Makes the function that spells one param inside a key. The text never holds the separator that follows
 * it, and is undefined for a value that cannot stand in a key. A string is quoted where `needsQuote` says
 * so, which keeps '42' apart from 42.
 */
export function paramEncoder(
  separator: string,
  needsQuote: (text: string) => boolean,
): (value: unknown) => string | undefined {
  const reserved = `[%{}#\\p{Cc}\\p{Cs}${separator === '' ? '' : `\\x${separator.charCodeAt(0).toString(16)}`}]|^'`;
  const hasReserved = new RegExp(reserved, 'u');
  const everyReserved = new RegExp(reserved, 'gu');
  const escaped = (text: string): string =>
    hasReserved.test(text) ? text.replace(everyReserved, percentEncode) : text;

  return (value) => {
    switch (typeof value) {
      case 'string':
        return value === '' || needsQuote(value) ? QUOTE + escaped(value) : escaped(value);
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

export function looksLikeAnotherType(value: unknown): value is string {
  return typeof value === 'string' && LOOKALIKE.test(value);
}

/** A string's text with a quote if it had none, and otherwise without. */
export function requoted(spelled: string): string {
  return spelled.startsWith(QUOTE) ? spelled.slice(1) : QUOTE + spelled;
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
  if (types.isTypedArray(value)) return `${value[Symbol.toStringTag]}(${value.join()})`;
  if (types.isSet(value)) return `Set(${Array.from(value, canonical).sort().join()})`;
  if (types.isMap(value)) return `Map(${Array.from(value, canonical).sort().join()})`;
  let text = '{';
  for (const field of Object.keys(value).sort()) {
    const item = (value as Record<string, unknown>)[field];
    if (item !== undefined) text += `${JSON.stringify(field)}:${canonical(item)},`;
  }
  return `${text}}`;
}

/** The values that some text inside a key may stand for, the likeliest first. */
export function decodeParam(spelled: string): unknown[] {
  const quoted = spelled.startsWith(QUOTE);
  const text = spelled
    .slice(quoted ? 1 : 0)
    .replace(/%u([\dA-F]{4})|%([\dA-F]{2})/g, (_, wide, narrow) =>
      String.fromCharCode(Number.parseInt(wide ?? narrow, 16)),
    );
  if (quoted || !LOOKALIKE.test(text)) return [text];
  if (text === 'true' || text === 'false' || text === 'null') return [JSON.parse(text), text];
  if (text.endsWith('Z')) return new Date(text).toJSON() === text ? [new Date(text), text] : [text];
  // `007` and `1e3` are not how a number is spelled, and a long integer would be rounded to another key.
  const numbers = `${Number(text)}` === text ? [Number(text)] : [];
  const digits = /^(0|-?[1-9]\d*)(n?)$/.exec(text);
  if (digits?.[1] === undefined) return [...numbers, text];
  return digits[2] ? [BigInt(digits[1]), text] : [...numbers, text];
}
