import { extent, median } from 'simple-statistics';
import { formatFigure, renderTable } from '../scripts/load/table.js';

export interface BenchOptions {
  redisUrl: string;
  rounds: number;
  trace?: string | undefined;
}

/** One round's measurements, by label. */
export type Figures = Record<string, number>;

/**
 * Measures every subject once a round, and prints each figure's median and range.
 * The order turns by one each round, so that no subject always meets the machine in the same state.
 */
export async function compareInRounds<Subject extends { name: string }>(
  subjects: Subject[],
  rounds: number,
  measure: (subject: Subject) => Promise<Figures>,
): Promise<void> {
  const samples = new Map<Subject, Figures[]>(subjects.map((subject) => [subject, []]));
  for (let round = 0; round < rounds; round++) {
    const turn = round % subjects.length;
    for (const subject of [...subjects.slice(turn), ...subjects.slice(0, turn)]) {
      console.error(`Round ${round + 1} of ${rounds}: ${subject.name}`);
      samples.get(subject)?.push(await measure(subject));
    }
  }

  const columns = [...samples.values()];
  const rows = Object.keys(columns[0]?.[0] ?? {}).map((label) => [
    label,
    ...columns.map((column) => describe(column.map((figures) => figures[label] as number))),
  ]);
  console.log(
    renderTable(
      subjects.map(({ name }) => name),
      rows,
    ),
  );
  console.log(`Rounds: ${rounds}. Each cell is their median, with their range where they differ.\n`);
}

function describe(samples: number[]): string {
  const [low, high] = extent(samples).map(formatFigure);
  return formatFigure(median(samples)) + (low === high ? '' : ` (${low} to ${high})`);
}
