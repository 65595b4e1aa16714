import type { ComponentChildren, VNode } from 'preact';
import type { PatternReport } from '../../fleet/patterns.js';
import type { OriginState } from '../../fleet/status.js';
import { PauseButton } from '../actions.js';
import { figure, hitRatio, NONE, percent, span, versioned } from '../format.js';
import { Panel, Table } from '../parts.js';

/** Cells by their column's head. The first names the row. */
type Columns<Row> = Record<string, (row: Row) => ComponentChildren>;

const bad = (text: string): VNode => <span class="bad">{text}</span>;
const faults = (count: number): ComponentChildren => (count > 0 ? bad(figure(count)) : '0');
const mean = (totalMs: number, count: number): string => (count > 0 ? span(totalMs / count) : NONE);

const PATTERN_COLUMNS: Columns<PatternReport> = {
  Pattern: (report) => <code>{versioned(report.pattern, report)}</code>,
  Origin: ({ origin }) => origin,
  Reads: ({ totals }) => figure(totals.reads),
  'Hit ratio': ({ totals }) => (totals.reads > 0 ? percent(hitRatio(totals) ?? 0) : NONE),
  'Local hits': ({ totals }) => (totals.localHits > 0 ? percent(totals.localHits / totals.reads) : NONE),
  'Failed reads': ({ totals }) => faults(totals.errors),
  'Shed reads': ({ totals }) => faults(totals.shed),
  Loads: ({ totals }) => figure(totals.loads),
  'Failed loads': ({ totals }) => faults(totals.failed),
  'Load time': ({ totals }) => mean(totals.callMs, totals.calls),
  Workers: ({ workers }) => (workers > 0 ? figure(workers) : bad('No worker')),
};

const ORIGIN_COLUMNS: Columns<OriginState> = {
  Origin: ({ origin }) => <code>{origin}</code>,
  Backlog: ({ waiting }) => figure(waiting),
  'Waiting misses': ({ misses }) => figure(misses),
  Oldest: ({ waiting, oldestMs }) => (waiting > 0 ? span(oldestMs) : NONE),
  'Slots in use': ({ active }) => figure(active),
  Limit: ({ concurrency, adaptiveLimit }) =>
    adaptiveLimit === undefined ? (concurrency ?? 'none') : <span class="warn">cut to {adaptiveLimit}</span>,
  Breaker: ({ breakers }) => (breakers.length > 0 ? bad(`open for ${breakers.join(', ')}`) : 'closed'),
  State: ({ paused, heldMs }) =>
    paused ? bad('paused') : heldMs > 0 ? `held for ${span(heldMs)}` : 'running',
  '': ({ origin, paused }) => <PauseButton origin={origin} paused={paused} />,
};

export function Patterns({ patterns }: { patterns: readonly PatternReport[] }): VNode {
  // By name, so that rows stay where they are.
  const rows = patterns.toSorted((a, b) => a.pattern.localeCompare(b.pattern) || a.version - b.version);
  return (
    <Panel title="Patterns" aside="last 10 min">
      {figures(PATTERN_COLUMNS, rows, (report) => versioned(report.pattern, report))}
    </Panel>
  );
}

export function Origins({ queues }: { queues: readonly OriginState[] }): VNode {
  return (
    <Panel title="Origins" aside="now">
      {figures(ORIGIN_COLUMNS, queues, ({ origin }) => origin)}
    </Panel>
  );
}

function figures<Row>(columns: Columns<Row>, rows: readonly Row[], nameOf: (row: Row) => string): VNode {
  return (
    <Table
      class="figures"
      heads={Object.keys(columns)}
      empty="No worker runs, and nothing has been read lately."
    >
      {rows.map((row) => (
        <tr key={nameOf(row)}>
          {Object.entries(columns).map(([head, cell]) => (
            <td key={head} data-head={head}>
              {cell(row)}
            </td>
          ))}
        </tr>
      ))}
    </Table>
  );
}
