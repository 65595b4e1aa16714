import prettyMs from 'pretty-ms';
import stringWidth from 'string-width';
import type { Key } from '../../keys/key.js';
import { printable } from '../output.js';

export const NONE = '-';

/** One column a character, which spares most cells the far slower `stringWidth`. */
const PLAIN_ASCII = /^[ -~]*$/;

export interface Column<Row> {
  readonly head: string;
  readonly cell: (row: Row) => string;
  readonly align?: 'right';
}

/** Without borders, so that `grep` and `awk` can read it. */
export function table<Row>(rows: readonly Row[], columns: readonly Column<Row>[]): string[] {
  const cells = rows.map((row) => columns.map(({ cell }) => cell(row)));
  return aligned(
    [columns.map(({ head }) => head), ...cells],
    columns.map(({ align }) => align),
  );
}

/** Not a table library: cli-table3 takes time by the square of the rows, two seconds for 2,000. */
export function aligned(rows: readonly string[][], aligns: readonly ('right' | undefined)[] = []): string[] {
  const widest: number[] = [];
  const measured = rows.map((row) =>
    row.map(printable).map((text, column) => {
      const width = PLAIN_ASCII.test(text) ? text.length : stringWidth(text);
      widest[column] = Math.max(widest[column] ?? 0, width);
      return { text, width };
    }),
  );
  return measured.map((row) =>
    row
      .map(({ text, width }, column) => {
        const padding = ' '.repeat((widest[column] as number) - width);
        return aligns[column] === 'right' ? padding + text : text + padding;
      })
      .join('  ')
      .trimEnd(),
  );
}

export function duration(ms: number): string {
  return prettyMs(Math.round(ms), { unitCount: 2, secondsDecimalDigits: ms < 60_000 ? 1 : 0 });
}

export function relative(ms: number): string {
  return ms < 0 ? `${duration(-ms)} ago` : `in ${duration(ms)}`;
}

export function count(value: number): string {
  return Math.round(value).toLocaleString('en-US');
}

/** Such as `3 removed, 1 reloaded`. */
export function countsText(counts: object): string {
  return Object.entries(counts)
    .map(([name, value]) => `${count(value)} ${name}`)
    .join(', ');
}

/** Rounded down, so that 100% means all. */
export function percent(part: number, whole: number): string {
  return whole === 0 ? NONE : `${(Math.floor((1000 * Math.max(0, part)) / whole) / 10).toFixed(1)}%`;
}

export function versioned(name: string, { version }: Pick<Key, 'version'>): string {
  return version === 1 ? name : `${name} v${version}`;
}
