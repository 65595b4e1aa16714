import { describeRun } from '../history/report.js';
import { passed } from '../history/run.js';
import { FAULT_NAMES } from './faults/catalog.js';
import type { ChaosResult, Incident } from './run.js';

const RECENT = 8;

export function describeRecovery({ fault, began, healed, recovered }: Required<Incident>): string {
  const seconds = (ms: number) => `${(ms / 1000).toFixed(1)} s`;
  return `${fault.padEnd(18)} lasted ${seconds(healed - began)}, recovered in ${seconds(recovered - healed)}`;
}

/** The history's report, and after a failure the faults that led up to it, on the same clock. */
export function describeChaos(result: ChaosResult): string {
  if (passed(result)) return describeRun(result);
  const recent = result.incidents
    .slice(-RECENT)
    .map(({ fault, began, healed }) => `  ${began.toFixed(3)} to ${healed?.toFixed(3) ?? '?'} ms  ${fault}`);
  return [describeRun(result), '\nThe last faults:', ...recent].join('\n');
}

export function describeTally(incidents: readonly Incident[]): string {
  const rows = FAULT_NAMES.map(
    (name) => [name, incidents.filter(({ fault }) => fault === name).length] as const,
  )
    .filter(([, count]) => count > 0)
    .map(([name, count]) => `  ${String(count).padStart(9)} ${name}`);
  return [`${incidents.length} faults`, ...rows].join('\n');
}
