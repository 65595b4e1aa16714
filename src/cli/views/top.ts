import type { TopKey } from '../../admin/fleet/top.js';
import type { Ranking } from '../../observability/rankings.js';
import { type Column, count, duration, NONE, relative, table, versioned } from './format.js';

function stateText({ status, lease, quarantined }: TopKey): string {
  if (quarantined) return `${status}, quarantined`;
  return lease ? `${status}, ${lease.leftMs < 0 ? 'lease lapsed' : 'loading'}` : status;
}

export function topLines(keys: readonly TopKey[], ranking: Ranking): string[] {
  if (keys.length === 0) return [`No ${ranking} lately.`];
  const columns: Column<TopKey>[] = [
    { head: 'KEY', cell: (top) => versioned(top.key, top) },
    {
      head: ranking.toUpperCase(),
      align: 'right',
      cell: (top) => (top.count < 0.5 ? '<1' : count(top.count)),
    },
    { head: 'STATE', cell: stateText },
    { head: 'EXPIRES', align: 'right', cell: ({ entry }) => (entry ? relative(entry.freshForMs) : NONE) },
    { head: 'LOAD', align: 'right', cell: ({ entry }) => (entry ? duration(entry.loadMs) : NONE) },
    { head: 'QUEUE', align: 'right', cell: ({ entry }) => (entry ? duration(entry.queueMs) : NONE) },
  ];
  const hashed = ({ key }: TopKey): boolean => key.includes('#');
  if (keys.some(hashed)) {
    columns.push({
      head: 'PARAMS',
      cell: (top) => (hashed(top) ? JSON.stringify(top.params ?? null) : NONE),
    });
  }
  if (keys.some(({ lastError }) => lastError)) {
    columns.push({ head: 'LAST ERROR', cell: ({ lastError }) => lastError ?? NONE });
  }
  return [...table(keys, columns), '', 'Counts are recent: they halve every minute.'];
}
