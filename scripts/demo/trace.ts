import { readFile } from 'node:fs/promises';
import { gunzipSync } from 'node:zlib';
import { ProductId } from '../../jobs/keys.js';

/** Reads product ids, one a line, from a text file or its `.gz`. */
export async function readTrace(path: string): Promise<number[]> {
  try {
    const bytes = await readFile(path);
    return parseTrace(new TextDecoder().decode(/\.gz$/i.test(path) ? gunzipSync(bytes) : bytes));
  } catch (cause) {
    throw new Error(`Cannot replay ${path}: ${(cause as Error).message}`, { cause });
  }
}

function parseTrace(text: string): number[] {
  const ids = text.split(/\r\n|\r|\n/).flatMap((line, index) => {
    const id = line.trim();
    if (id === '') return [];
    if (/^\d+$/.test(id) && ProductId.safeParse(Number(id)).success) return [Number(id)];
    throw new Error(
      `line ${index + 1} is ${JSON.stringify(id.slice(0, 40))}, not a product id. ` +
        'A trace is UTF-8 text with one whole number, from 0 to 2147483647, on each line.',
    );
  });
  if (ids.length === 0) throw new Error('it holds no product ids.');
  return ids;
}
