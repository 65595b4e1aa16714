import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { TextDecoderStream } from 'node:stream/web';
import { ForewarmError, messageOf } from '../errors.js';

export interface Line {
  /** From 1, as an editor counts. */
  readonly number: number;
  readonly text: string;
}

/** The lines of a file, or of standard input for `-`, trimmed and without the blank ones. */
export async function* inputLines(file: string, encoding: string): AsyncGenerator<Line> {
  try {
    // Fatal, since a replacement character would quietly make another key.
    const decoder = new TextDecoderStream(encoding, { fatal: true });
    const bytes = Readable.toWeb(file === '-' ? process.stdin : createReadStream(file), {
      strategy: { highWaterMark: 1 },
    });
    const input = Readable.fromWeb(bytes.pipeThrough(decoder));
    let number = 0;
    for await (const line of createInterface({ input, crlfDelay: Infinity })) {
      number++;
      const text = line.trim();
      if (text !== '') yield { number, text };
    }
  } catch (cause) {
    const hint = (cause as NodeJS.ErrnoException).syscall
      ? ''
      : '. Name its encoding, such as --encoding utf-16le or --encoding windows-1252';
    const source = file === '-' ? 'standard input' : file;
    throw new ForewarmError('INVALID_CONFIG', `Cannot read ${source}: ${messageOf(cause)}${hint}`, { cause });
  }
}
