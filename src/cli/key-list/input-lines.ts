import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { TextDecoderStream } from 'node:stream/web';
import { ForewarmError, messageOf } from '../../errors.js';
import type { KeyMatch } from '../../keys/key-text.js';

export interface Line {
  /** From 1, as an editor counts. */
  readonly number: number;
  readonly text: string;
}

/** The lines of a file, or of standard input for `-`. */
export async function* inputLines(file: string, encoding: string): AsyncGenerator<Line> {
  try {
    // Fatal, since a replacement character would quietly make another key.
    const decoder = new TextDecoderStream(encoding, { fatal: true });
    const bytes = Readable.toWeb(file === '-' ? process.stdin : createReadStream(file), {
      strategy: { highWaterMark: 1 },
    });
    const input = Readable.fromWeb(bytes.pipeThrough(decoder));
    let number = 0;
    for await (const text of createInterface({ input, crlfDelay: Infinity }))
      yield { number: ++number, text };
  } catch (cause) {
    const hint = (cause as NodeJS.ErrnoException).syscall
      ? ''
      : '. Name its encoding, such as --encoding utf-16le or --encoding windows-1252';
    const source = file === '-' ? 'standard input' : file;
    throw new ForewarmError('INVALID_CONFIG', `Cannot read ${source}: ${messageOf(cause)}${hint}`, { cause });
  }
}

/** A key that a line gives, not yet checked. `match` throws `INVALID_PARAMS` if the line is bad. */
export interface ListedKey {
  readonly line: number;
  match(): KeyMatch | Promise<KeyMatch>;
}
