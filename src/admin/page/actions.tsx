import { createContext, type VNode } from 'preact';
import { useContext, useState } from 'preact/hooks';
import type { KeyQuery } from '../keys/find-key.js';
import { request } from './api.js';
import { counted, figure } from './format.js';
import type { Tone } from './parts.js';

export interface Notice {
  readonly text: string;
  readonly tone: Tone;
}

/** What any part of the page can ask the page to do. */
export interface PageActions {
  readonly readOnly: boolean;
  readonly notify: (notice: Notice) => void;
  readonly openKey: (query: KeyQuery) => void;
}

export const Actions = createContext<PageActions>({ readOnly: true, notify: () => {}, openKey: () => {} });

export interface Removal {
  readonly removed: number;
  readonly reloaded: number;
}

export function removalText({ removed, reloaded }: Removal): string {
  return `${counted(removed, 'entry', 'entries')} removed, ${figure(reloaded)} reloaded`;
}

interface ChangeProps<Answer> {
  readonly label: string;
  readonly route: string;
  readonly body: object;
  readonly done: (answer: Answer) => string;
}

/** A button that posts a change, and tells how it went. A read-only page has none. */
export function ChangeButton<Answer>({ label, route, body, done }: ChangeProps<Answer>): VNode | null {
  const { readOnly, notify } = useContext(Actions);
  const [busy, setBusy] = useState(false);
  async function change(): Promise<void> {
    if (busy) return;
    setBusy(true);
    try {
      notify({ text: done(await request<Answer>(route, body)), tone: 'good' });
    } catch (error) {
      notify({ text: (error as Error).message, tone: 'bad' });
    }
    setBusy(false);
  }
  // Not `disabled`, which would take the focus away.
  return readOnly ? null : (
    <button type="button" aria-disabled={busy} onClick={change}>
      {label}
    </button>
  );
}

export function PauseButton({ origin, paused }: { origin: string; paused: boolean }): VNode {
  const [label, route, done] = paused ? ['Resume', 'resume', 'Resumed'] : ['Pause', 'pause', 'Paused'];
  return <ChangeButton label={label} route={route} body={{ origin }} done={() => `${done} ${origin}`} />;
}
