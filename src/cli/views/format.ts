import Table from 'cli-table3';
import prettyMs from 'pretty-ms';
import type { Key } from '../../core/key.js';
import { printable } from '../output.js';

export const NONE = '-';

const BORDERS =
  'top top-mid top-left top-right bottom bottom-mid bottom-left bottom-right left left-mid mid mid-mid right right-mid';
const PLAIN: Table.TableConstructorOptions = {
  chars: { ...Object.fromEntries(BORDERS.split(' ').map((name) => [name, ''])), middle: '  ' },
  style: { head: [], border: [], 'padding-left': 0, 'padding-right': 0 },
};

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
    columns.map(({ align }) => align ?? 'left'),
  );
}

export function aligned(rows: readonly string[][], colAligns: Table.HorizontalAlignment[] = []): string[] {
  const grid = new Table({ ...PLAIN, colAligns });
  for (const row of rows) grid.push(row.map(printable));
  return grid
    .toString()
    .split('\n')
    .map((line) => line.trimEnd());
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

/** Rounded down, so that 100% means all. */
export function percent(part: number, whole: number): string {
  return whole === 0 ? NONE : `${(Math.floor((1000 * Math.max(0, part)) / whole) / 10).toFixed(1)}%`;
}

export function versioned(name: string, { version }: Pick<Key, 'version'>): string {
  return version === 1 ? name : `${name} v${version}`;
}
