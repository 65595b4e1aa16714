/*
 * Commands in Redis's protocol, encoded in one pass. ioredis would copy the arguments three times and measure
 * each on its own, which costs more than the rest of a hit.
 */

export type Argument = string | number | Buffer;

/** For short strings, such as keys. `before` is repeated in front of each string, and must be ASCII. */
export function encodeStrings(strings: readonly string[], before = ''): string {
  const text = join(before, strings, (string) => string.length);
  return Buffer.byteLength(text) === text.length ? text : join(before, strings, Buffer.byteLength);
}

/** Appends arguments of any type to the start of a command. */
export function encodeArguments(start: string, args: readonly Argument[]): string | Buffer {
  const parts: Buffer[] = [];
  let text = start;
  for (const arg of args) {
    if (typeof arg === 'object') {
      parts.push(Buffer.from(`${text}$${arg.length}\r\n`), arg);
      text = '\r\n';
    } else {
      const string = `${arg}`;
      text += `$${Buffer.byteLength(string)}\r\n${string}\r\n`;
    }
  }
  return parts.length === 0 ? text : Buffer.concat([...parts, Buffer.from(text)]);
}

const lengthLines: string[] = [];

function join(before: string, strings: readonly string[], lengthOf: (string: string) => number): string {
  let text = '';
  for (const string of strings) {
    const length = lengthOf(string);
    lengthLines[length] ??= `$${length}\r\n`;
    text += `${before}${lengthLines[length]}${string}\r\n`;
  }
  return text;
}
