import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { PatternReport } from '../../fleet/patterns.js';
import { type Removal, removalText } from '../actions.js';
import { request } from '../api.js';
import { Dialog, Panel } from '../parts.js';
import { VERBATIM } from './lookup-form.js';

/** As the API takes it. */
type Invalidation = ({ tag: string } | { all: string }) & { reload: boolean };

export function InvalidateForm({ patterns }: { patterns: readonly PatternReport[] }): VNode {
  const [by, setBy] = useState('tag');
  const [proposed, propose] = useState<Invalidation>();

  function submit(event: Event): void {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    const [target, reload] = [`${form.get('target')}`, form.has('reload')];
    propose(by === 'tag' ? { tag: target, reload } : { all: target, reload });
  }

  return (
    <Panel title="Invalidate many" aside="asks first">
      <form onSubmit={submit}>
        <select
          aria-label="Invalidate by"
          class="narrow"
          onChange={(event) => setBy(event.currentTarget.value)}
        >
          <option value="tag">Tag</option>
          <option value="pattern">Pattern</option>
        </select>
        {by === 'tag' ? (
          <input name="target" aria-label="Tag" placeholder="shop:7" required {...VERBATIM} />
        ) : (
          <select name="target" aria-label="Pattern" required>
            {[...new Set(patterns.map(({ pattern }) => pattern))].sort().map((pattern) => (
              <option key={pattern}>{pattern}</option>
            ))}
          </select>
        )}
        <button type="submit">Invalidate…</button>
        <label class="detail">
          <input type="checkbox" name="reload" /> Reload the entries in use, so that no reader waits
        </label>
      </form>
      {proposed && <Confirmation invalidation={proposed} onClose={() => propose(undefined)} />}
    </Panel>
  );
}

function Confirmation({ invalidation, onClose }: { invalidation: Invalidation; onClose: () => void }): VNode {
  const [outcome, setOutcome] = useState<VNode>();
  const byTag = 'tag' in invalidation;

  async function confirm(): Promise<void> {
    setOutcome(<span>Invalidating…</span>);
    try {
      const removal = await request<Removal>('invalidate', invalidation);
      const none = removal.removed + removal.reloaded === 0;
      const hint = none && byTag ? '. No entry has this tag: check its spelling' : '';
      setOutcome(<span class={none ? 'warn' : 'good'}>{removalText(removal) + hint}</span>);
    } catch (error) {
      setOutcome(<span class="bad">{(error as Error).message}</span>);
    }
  }

  return (
    <Dialog title="Confirm the invalidation" onClose={onClose}>
      <p>
        Invalidate every entry {byTag ? 'tagged' : 'of'}{' '}
        <code>{byTag ? invalidation.tag : invalidation.all}</code>?
      </p>
      <p class="detail">
        {invalidation.reload
          ? 'Entries in use are served until their new values have loaded. The others are removed.'
          : 'The next read of each waits for the origin.'}
      </p>
      <div class="buttons">
        {!outcome && (
          <button type="button" class="bad" onClick={confirm}>
            Invalidate
          </button>
        )}
        <p role="status">{outcome}</p>
      </div>
    </Dialog>
  );
}
