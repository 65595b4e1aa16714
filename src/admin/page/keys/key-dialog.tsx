import type { ComponentChildren, VNode } from 'preact';
import { useContext, useEffect, useState } from 'preact/hooks';
import prettyBytes from 'pretty-bytes';
import type { KeyQuery } from '../../keys/find-key.js';
import type { KeyContents, KeyReport } from '../../keys/key-report.js';
import { Actions, ChangeButton, type Notice, type Removal, removalText } from '../actions.js';
import { request, usePoll } from '../api.js';
import { span, versioned } from '../format.js';
import { Dialog } from '../parts.js';
import { ChangeButtons, keyRoute, StateText } from './key-parts.js';

/** All that is known of one key, kept current, and what can be done to it. */
export function KeyDialog({ query, onClose }: { query: KeyQuery; onClose: () => void }): VNode {
  const actions = useContext(Actions);
  const { answer: report, problem } = usePoll<KeyReport>(keyRoute('inspect', query));
  // The page's own notice would be behind the dialog.
  const [notice, notify] = useState<Notice>();
  return (
    <Dialog title="Key details" onClose={onClose}>
      <Actions.Provider value={{ ...actions, notify }}>
        <code class="name">{report?.key ?? query.key}</code>
        {problem && (
          <p class="bad" role="alert">
            {problem}
          </p>
        )}
        {report && (
          <>
            <div class="buttons">
              <ChangeButtons query={query} />
              <ChangeButton
                label="Invalidate and reload"
                route="invalidate"
                body={{ ...query, reload: true }}
                done={(removal: Removal) => `Invalidated: ${removalText(removal)}`}
              />
            </div>
            <p class={`clamped ${notice?.tone ?? ''}`} role="status">
              {notice?.text}
            </p>
            <dl>
              <Facts report={report} />
              {report.entry && <Contents key={`${report.key} ${report.entry.writtenAt}`} query={query} />}
            </dl>
          </>
        )}
      </Actions.Provider>
    </Dialog>
  );
}

function Fact({ name, children }: { name: string; children: ComponentChildren }): VNode {
  return (
    <>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </>
  );
}

function Facts({ report }: { report: KeyReport }): VNode {
  const { entry, backoff, lastError, params } = report;
  return (
    <>
      <Fact name="State">
        <StateText state={report} />
        {backoff && backoff.leftMs > 0 && `; loads again in ${span(backoff.leftMs)}`}
      </Fact>
      <Fact name="Pattern">
        <code>{versioned(report.pattern, report)}</code> on {report.origin}
        {report.workers === 0 && <span class="bad">; no worker serves it</span>}
      </Fact>
      <Fact name="Params">{params ? <code>{JSON.stringify(params)}</code> : 'unknown'}</Fact>
      {entry && <Fact name="Age">{span(entry.ageMs)}</Fact>}
      {entry && (
        <Fact name="Last load">
          {span(entry.loadMs)}, after {span(entry.queueMs)} queued; {prettyBytes(entry.bytes)}
        </Fact>
      )}
      <Fact name="Last error">{lastError ? <span class="bad">{lastError}</span> : 'none'}</Fact>
    </>
  );
}

/** Fetched once for each write of the entry, since a value may be large. */
function Contents({ query }: { query: KeyQuery }): VNode {
  const { openKey } = useContext(Actions);
  const [contents, setContents] = useState<KeyContents | Error>();
  const route = keyRoute('contents', query);
  useEffect(() => void request<KeyContents>(route).then(setContents, setContents), [route]);
  if (contents === undefined || contents instanceof Error) {
    return <Fact name="Value">{contents?.message ?? '…'}</Fact>;
  }
  const { tags, inputs, value, problem } = contents;
  return (
    <>
      <Fact name="Tags">
        {tags?.length === 0
          ? 'none'
          : (tags?.map((tag) => (
              <code key={tag} class="tag">
                {tag}
              </code>
            )) ?? 'unknown')}
      </Fact>
      {inputs.length > 0 && (
        <Fact name="Inputs">
          <div class="buttons inputs">
            {inputs.map((input) => (
              <button key={`${input.pattern} ${input.key}`} type="button" onClick={() => openKey(input)}>
                {input.key}
              </button>
            ))}
          </div>
        </Fact>
      )}
      <Fact name="Value">{value === undefined ? (problem ?? 'none') : <pre>{value}</pre>}</Fact>
    </>
  );
}
