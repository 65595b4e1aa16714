import type { VNode } from 'preact';
import { useContext } from 'preact/hooks';
import type { KeyQuery } from '../../keys/find-key.js';
import type { KeyRef, KeyState } from '../../keys/key-state.js';
import { Actions, ChangeButton, type Removal, removalText } from '../actions.js';
import { span } from '../format.js';
import type { Tone } from '../parts.js';

/** Only the fields that name a key, since the API refuses others. */
export function refOf({ key, pattern, version }: KeyRef): KeyRef {
  return { key, pattern, version };
}

export function keyRoute(route: string, { params, ...fields }: KeyQuery): string {
  const given = Object.entries({ ...fields, params: params && JSON.stringify(params) }).filter(
    ([, value]) => value,
  );
  return `${route}?${new URLSearchParams(given.map(([name, value]) => [name, `${value}`]))}`;
}

export function OpenButton({ keyRef }: { keyRef: KeyRef }): VNode {
  const { openKey } = useContext(Actions);
  return (
    <button type="button" onClick={() => openKey(refOf(keyRef))}>
      Open
    </button>
  );
}

export function ChangeButtons({ query }: { query: KeyQuery }): VNode {
  return (
    <>
      <ChangeButton
        label="Refresh"
        route="refresh"
        body={query}
        done={() => `Asked for a refresh of ${query.key}`}
      />
      <ChangeButton
        label="Invalidate"
        route="invalidate"
        body={query}
        done={(removal: Removal) => `Invalidated ${query.key}: ${removalText(removal)}`}
      />
    </>
  );
}

export function StateText({ state }: { state: KeyState }): VNode {
  const [text, tone] = stateOf(state);
  return <span class={tone}>{text}</span>;
}

function stateOf({ status, entry, lease, backoff, quarantined }: KeyState): [string, Tone] {
  const fresh = status === 'fresh' || status === 'absent';
  if (quarantined) return ['quarantined', 'bad'];
  if (lease && lease.leftMs < 0) return [`${status}, lease lapsed`, 'bad'];
  if (lease) return [`${status}, loading`, fresh ? 'good' : 'warn'];
  if (backoff) return [`${status}, failed ${backoff.failures}×`, 'bad'];
  return fresh && entry ? [`${status} for ${span(Math.max(0, entry.freshForMs))}`, 'good'] : [status, 'warn'];
}
