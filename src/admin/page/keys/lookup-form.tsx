import type { VNode } from 'preact';
import { useContext } from 'preact/hooks';
import type { PatternReport } from '../../fleet/patterns.js';
import { Actions } from '../actions.js';
import { versioned } from '../format.js';
import { Panel } from '../parts.js';

export const VERBATIM = { autocapitalize: 'off', autocomplete: 'off', spellcheck: false } as const;

export function LookupForm({ patterns }: { patterns: readonly PatternReport[] }): VNode {
  const { openKey, notify } = useContext(Actions);
  const choices = new Map(patterns.map((report) => [versioned(report.pattern, report), report]));

  function lookUp(event: Event): void {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    const field = (name: string): string => `${form.get(name)}`;
    const chosen = choices.get(field('pattern'));
    try {
      const params = field('params') ? JSON.parse(field('params')) : undefined;
      openKey({ key: field('key').trim(), pattern: chosen?.pattern, version: chosen?.version, params });
    } catch {
      notify({ text: 'Give the other params as JSON, such as {"page":2}', tone: 'bad' });
    }
  }

  return (
    <Panel title="Look up a key" aside="causes no load">
      <form onSubmit={lookUp}>
        <input name="key" aria-label="Key" placeholder="product:42" required {...VERBATIM} />
        <button type="submit">Look up</button>
        <details>
          <summary>Pattern and other params</summary>
          <div>
            <select name="pattern" aria-label="Pattern of the key">
              <option value="">The pattern that fits</option>
              {[...choices.keys()].sort().map((name) => (
                <option key={name}>{name}</option>
              ))}
            </select>
            <input name="params" aria-label="Other params" placeholder='{"page":2}' {...VERBATIM} />
          </div>
        </details>
      </form>
    </Panel>
  );
}
