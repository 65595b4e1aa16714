import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import type { Ranking } from '../../../observability/rankings.js';
import type { TopKey } from '../../fleet/top.js';
import type { Overview } from '../../http/overview.js';
import type { KeyRef, KeyState } from '../../keys/key-state.js';
import { usePoll } from '../api.js';
import { figure, NONE } from '../format.js';
import { Panel, Table } from '../parts.js';
import { ChangeButtons, keyRoute, OpenButton, refOf, StateText } from './key-parts.js';
import { idOf, useRowOrder } from './row-order.js';

interface Labels {
  readonly ranking: Ranking;
  readonly title: string;
  readonly counts: string;
  readonly empty: string;
}

const TABLES: readonly Labels[] = [
  { ranking: 'reads', title: 'Hot keys', counts: 'Reads', empty: 'No key is being read.' },
  { ranking: 'misses', title: 'Most missed', counts: 'Misses', empty: 'No read has missed lately.' },
  { ranking: 'failures', title: 'Failing', counts: 'Failures', empty: 'No load has failed lately.' },
  { ranking: 'repeats', title: 'Rebuilt twice', counts: 'Repeats', empty: 'No load has been wasted lately.' },
];

export function TopKeys({ top }: { top: Overview['top'] }): VNode {
  return (
    <div class="top-keys">
      {TABLES.map((labels) => (
        <RankingTable key={labels.ranking} labels={labels} ranked={top[labels.ranking]} />
      ))}
    </div>
  );
}

function RankingTable({ labels, ranked }: { labels: Labels; ranked: readonly TopKey[] }): VNode {
  const section = useRef<HTMLElement>(null);
  const { rows, sort } = useRowOrder(section, ranked);
  const aside = sort ? (
    <>
      order held while in use
      <button type="button" onClick={sort}>
        Sort
      </button>
    </>
  ) : (
    'counts halve each minute'
  );
  return (
    <Panel title={labels.title} aside={aside} sectionRef={section}>
      <Table class="keys" heads={['Key', 'State', labels.counts, '']} empty={labels.empty}>
        {rows.map((row) => (
          <Row
            key={idOf(row)}
            keyRef={refOf(row)}
            labels={labels}
            ranked={ranked.find((key) => idOf(key) === idOf(row))}
          />
        ))}
      </Table>
    </Panel>
  );
}

function Row({
  keyRef,
  labels,
  ranked,
}: {
  keyRef: KeyRef;
  labels: Labels;
  ranked: TopKey | undefined;
}): VNode {
  // A row that is held after its key has left the ranking asks for its own state.
  const { answer } = usePoll<KeyState>(ranked ? undefined : keyRoute('inspect', keyRef));
  const state = ranked ?? answer;
  return (
    <tr>
      <td>
        <p class="clamped" title={keyRef.key}>
          <code>{keyRef.key}</code>
          {keyRef.version > 1 && <span class="detail"> v{keyRef.version}</span>}
        </p>
      </td>
      <td>{state ? <StateText state={state} /> : NONE}</td>
      <td data-head={labels.counts}>
        {ranked ? (ranked.count < 0.5 ? '<1' : figure(Math.round(ranked.count))) : NONE}
      </td>
      <td>
        <OpenButton keyRef={keyRef} />
        <ChangeButtons query={keyRef} />
      </td>
      {labels.ranking === 'failures' && (
        <td class="detail error" title={state?.lastError}>
          {state?.lastError}
        </td>
      )}
    </tr>
  );
}
