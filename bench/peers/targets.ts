import { median } from 'simple-statistics';
import { FOREWARM } from '../contenders/entrants.js';
import type { Entrant } from '../harness/contender.js';
import type { Result } from '../harness/report/results.js';
import { formatFigure, renderTable } from '../harness/report/table.js';

export interface Target {
  work: string;
  results: Result[];
  label: string;
  rivals: Entrant[];
  /** Forewarm's median over the best rival's. */
  ratio: { atLeast: number } | { atMost: number };
}

export function printTargets(targets: Target[]): void {
  console.log(
    renderTable(['Forewarm', 'Best rival', 'Its figure', 'Ratio', 'Target', 'Met'], targets.map(judge)),
  );
}

function judge({ work, results, label, rivals, ratio: bound }: Target): string[] {
  const sign = 'atLeast' in bound ? 1 : -1;
  const limit = 'atLeast' in bound ? bound.atLeast : bound.atMost;

  function bestOf(entrants: Entrant[]): { name: string; figure: number } {
    return results
      .filter(({ peer }) => entrants.some(({ name }) => name === peer))
      .map(({ name, figures }) => ({ name, figure: median(figures.map((round) => round[label] as number)) }))
      .reduce((best, next) => (sign * next.figure > sign * best.figure ? next : best));
  }

  const [own, rival] = [bestOf([FOREWARM]), bestOf(rivals)];
  const ratio = own.figure / rival.figure;
  return [
    work,
    formatFigure(own.figure),
    rival.name,
    formatFigure(rival.figure),
    ratio.toFixed(3),
    `${sign > 0 ? 'at least' : 'at most'} ${limit}`,
    sign * ratio >= sign * limit ? 'yes' : 'NO',
  ];
}
