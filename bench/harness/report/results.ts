import { describeFigure, type Figures } from '../rounds.js';
import { renderTable } from './table.js';

export interface Result {
  /** The peer, and its client if it has several. */
  name: string;
  peer: string;
  /** One for each round. */
  figures: Figures[];
}

/** A row for each contender, since there are too many for columns. */
export function printResults(title: string, results: Omit<Result, 'peer'>[]): void {
  const labels = Object.keys(results[0]?.figures[0] ?? {});
  const rows = results.map(({ name, figures }) => [
    name,
    ...labels.map((label) => describeFigure(figures, label)),
  ]);
  console.log(`${title}\n${renderTable(labels, rows)}\n`);
}
