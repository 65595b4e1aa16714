import Table from 'cli-table3';

export function formatFigure(figure: number): string {
  return figure.toLocaleString('en-US', { maximumFractionDigits: figure < 100 ? 2 : 0 });
}

/** Each row is a label and then one cell for each name. */
export function renderTable(names: string[], rows: string[][]): string {
  const table = new Table({
    head: ['', ...names],
    colAligns: ['left', ...names.map(() => 'right' as const)],
    style: { head: [], border: [], compact: true },
  });
  table.push(...rows);
  return table.toString();
}
