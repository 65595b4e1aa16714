import { Command } from 'ioredis';

/**
 * MGET, encoded in one pass. ioredis would copy the keys and measure each on its own, which takes a sixth
 * of a hit's time. The keys stay out of `args`, and so also out of errors and traces.
 */
export class Mget extends Command {
  private readonly names: readonly string[];

  constructor(keys: readonly string[]) {
    super('mget', []);
    this.names = keys;
  }

  override toWritable(): string {
    const text = encode(this.names, (key) => key.length);
    return Buffer.byteLength(text) === text.length ? text : encode(this.names, Buffer.byteLength);
  }
}

function encode(keys: readonly string[], lengthOf: (key: string) => number): string {
  let text = `*${keys.length + 1}\r\n$4\r\nmget`;
  for (const key of keys) text += lengthLine(lengthOf(key)) + key;
  return `${text}\r\n`;
}

const lengthLines: string[] = [];

function lengthLine(length: number): string {
  lengthLines[length] ??= `\r\n$${length}\r\n`;
  return lengthLines[length];
}
