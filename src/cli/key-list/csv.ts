import { pipeline } from 'node:stream';
import { CsvError, type Info, type Options, parse } from 'csv-parse';
import { parse as parseNow } from 'csv-parse/sync';
import { z } from 'zod';
import { ForewarmError } from '../../errors.js';
import type { Definition } from '../../keys/key.js';
import { type KeyMatch, matchOf } from '../../keys/key-text.js';
import type { Params } from '../../keys/params.js';
import type { Line, ListedKey } from './input-lines.js';

interface Header {
  readonly line: number;
  readonly delimiter: string;
  readonly cells: readonly string[];
}

const DELIMITERS = [',', ';', '\t', '|'];
/** An export may begin with a title and a date. */
const LINES_BEFORE_HEADER = 20;
const MOST_READINGS = 1024;
/** A quote that is never closed would otherwise swallow the rest of the input. */
const MOST_ROW_CHARACTERS = 16_000_000;
const CSV: Options = {
  trim: true,
  relax_quotes: true,
  relax_column_count: true,
  skip_records_with_empty_values: true,
};

/** One key for each row of an export whose header names the params. `others` are params that every row shares. */
export async function* csvKeys(
  lines: AsyncGenerator<Line>,
  definition: Definition,
  others: Params,
): AsyncGenerator<ListedKey> {
  const header = await findHeader(lines, definition);
  if (header === undefined) return;
  const columns = columnsOf(header, definition);
  const parser = parse({
    ...CSV,
    delimiter: header.delimiter,
    info: true,
    max_record_size: MOST_ROW_CHARACTERS,
  });
  // The parser passes on any error of the lines.
  pipeline(withBreaks(lines), parser, () => {});
  try {
    for await (const { record, info } of parser as AsyncIterable<{ record: string[]; info: Info }>) {
      // Exports that have been joined repeat their header.
      if (record.every((cell, index) => cell === header.cells[index])) continue;
      yield {
        line: header.line + info.lines,
        match() {
          checkWidth(record, header);
          return matchRow(
            definition,
            others,
            columns.map(([field, index]) => [field, record[index] ?? '']),
          );
        },
      };
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const line = header.line + Number(error.lines);
    throw new ForewarmError(
      'INVALID_PARAMS',
      `The input is not CSV, at line ${line} or before: ${error.message.split(':')[0]}`,
    );
  }
}

async function* withBreaks(lines: AsyncIterable<Line>): AsyncGenerator<string> {
  for await (const { text } of lines) yield `${text}\n`;
}

/** The first line that names every field of the pattern, under any delimiter. Undefined for an empty input. */
async function findHeader(
  lines: AsyncGenerator<Line>,
  { syntax, pattern }: Definition,
): Promise<Header | undefined> {
  const fields = syntax.placeholders.map(({ field }) => field);
  let first: string | undefined;
  for (let next = await lines.next(); !next.done; next = await lines.next()) {
    const { number: line, text } = next.value;
    if (text.trim() === '') continue;
    first ??= text;
    const [header] = DELIMITERS.map((delimiter) => ({ line, delimiter, cells: cellsOf(text, delimiter) }))
      .filter(({ cells }) => fields.every((field) => cells.some((cell) => sameName(cell, field))))
      .sort((a, b) => b.cells.length - a.cells.length);
    if (header) return header;
    if (line > LINES_BEFORE_HEADER) break;
  }
  if (first === undefined) return undefined;
  throw new ForewarmError(
    'INVALID_PARAMS',
    `${pattern} needs a header with a column for each of: ${fields.join(', ')}. The input begins: ${first.slice(0, 200)}`,
  );
}

function cellsOf(text: string, delimiter: string): string[] {
  return parseNow(text, { ...CSV, delimiter, skip_records_with_error: true })[0] ?? [];
}

/** `Shop ID` and `shop_id` both name `shopId`. */
function sameName(a: string, b: string): boolean {
  const plain = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, '');
  return plain(a) === plain(b);
}

function columnsOf({ cells }: Header, { naming }: Definition): [field: string, index: number][] {
  return naming.inputFields.flatMap((field) => {
    const indexes = [...cells.keys()].filter((index) => sameName(cells[index] as string, field));
    if (indexes.length > 1) {
      throw new ForewarmError(
        'INVALID_PARAMS',
        `The header names ${field} in columns ${indexes.map((index) => index + 1).join(' and ')}. Keep one`,
      );
    }
    return indexes.map((index): [string, number] => [field, index]);
  });
}

/** With a cell too many or too few, the columns may have shifted, and would name another key. */
function checkWidth(record: readonly string[], { cells }: Header): void {
  const named = cells.findLastIndex(Boolean) + 1;
  if (record.length >= named && !record.slice(cells.length).some(Boolean)) return;
  throw new ForewarmError(
    'INVALID_PARAMS',
    `It has ${record.length} cells, and the header has ${cells.length}`,
  );
}

/** The cells are params as a caller would pass them, but without types: the schema picks among their readings. */
function matchRow(
  definition: Definition,
  others: Params,
  cells: readonly [field: string, text: string][],
): KeyMatch {
  const { naming } = definition;
  let inputs = [others];
  for (const [field, text] of cells) {
    if (text === '') continue;
    if (/^\d[.,]\d+E\+\d+$/.test(text)) {
      throw new ForewarmError(
        'INVALID_PARAMS',
        `${field}: a spreadsheet has rounded it to ${text}. Export that column as text`,
      );
    }
    const values = naming.holdsOnlyStrings(field) ? [text] : readingsOf(text);
    inputs = inputs
      .flatMap((input) => values.map((value) => ({ ...input, [field]: value })))
      .slice(0, MOST_READINGS);
  }
  let firstError: unknown;
  for (const input of inputs) {
    try {
      return matchOf(definition, naming.parse(input));
    } catch (error) {
      firstError ??= error;
    }
  }
  throw firstError;
}

const isoDate = z.union([z.iso.date(), z.iso.datetime({ offset: true })]);

/** The likeliest first. `007` is text to a schema that takes text, and 7 to one that takes only numbers. */
function readingsOf(text: string): unknown[] {
  if (/^(true|false)$/i.test(text)) return [text.toLowerCase() === 'true', text];
  const number = Number(text);
  const whole = /^([+-]?\d+)(\.0{1,2})?$/.exec(text)?.[1];
  const big = whole === undefined ? [] : [BigInt(whole)];
  if (`${number}` === text && Number.isFinite(number)) return [number, text, ...big];
  if (whole !== undefined) return Number.isSafeInteger(number) ? [text, number, ...big] : [text, ...big];
  return isoDate.safeParse(text).success ? [text, new Date(text)] : [text];
}
