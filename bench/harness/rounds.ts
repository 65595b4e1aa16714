import { extent, median } from 'simple-statistics';
import { formatFigure, renderTable } from './report/table.js';

export interface BenchOptions {
  redisUrl: string;
  rounds: number;
  trace?: string | undefined;
  reads?: number | undefined;
  rate?: number | undefined;
  /** Names, or parts of names, of the contenders to run. */
  only?: string[] | undefined;
}

/** The subjects whose names contain one of `only`, in any case. */
export function choose<Subject extends { name: string }>(subjects: Subject[], only: string[]): Subject[] {
  const matches = ({ name }: Subject, part: string): boolean =>
    name.toLowerCase().includes(part.toLowerCase());
  const unknown = only.find((part) => !subjects.some((subject) => matches(subject, part)));
  if (unknown !== undefined) {
    throw new Error(
      `No contender is named like "${unknown}": ${subjects.map(({ name }) => name).join('; ')}`,
    );
  }
  return subjects.filter((subject) => only.some((part) => matches(subject, part)));
}

/** One round's measurements, by label. */
export type Figures = Record<string, number>;

/**
 * Measures every subject once a round.
 * The order turns by one each round, so that no subject always meets the machine in the same state.
 */
export async function measureInRounds<Subject extends { name: string }>(
  subjects: Subject[],
  rounds: number,
  measure: (subject: Subject) => Promise<Figures>,
): Promise<Map<Subject, Figures[]>> {
  const samples = new Map<Subject, Figures[]>(subjects.map((subject) => [subject, []]));
  for (let round = 0; round < rounds; round++) {
    const turn = round % subjects.length;
    for (const subject of [...subjects.slice(turn), ...subjects.slice(0, turn)]) {
      console.error(`Round ${round + 1} of ${rounds}: ${subject.name}`);
      samples.get(subject)?.push(await measure(subject));
    }
  }
  return samples;
}

/** Measures in rounds, and prints each figure's median and range. */
export async function compareInRounds<Subject extends { name: string }>(
  subjects: Subject[],
  rounds: number,
  measure: (subject: Subject) => Promise<Figures>,
): Promise<void> {
  const columns = [...(await measureInRounds(subjects, rounds, measure)).values()];
  const rows = Object.keys(columns[0]?.[0] ?? {}).map((label) => [
    label,
    ...columns.map((column) => describeFigure(column, label)),
  ]);
  console.log(
    renderTable(
      subjects.map(({ name }) => name),
      rows,
    ),
  );
  console.log(`Rounds: ${rounds}. Each cell is their median, with their range where they differ.\n`);
}

export function describeFigure(rounds: Figures[], label: string): string {
  const samples = rounds.map((figures) => figures[label] as number);
  const [low, high] = extent(samples).map(formatFigure);
  return formatFigure(median(samples)) + (low === high ? '' : ` (${low} to ${high})`);
}
