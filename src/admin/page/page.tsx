import { render, type VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Overview } from '../http/overview.js';
import type { KeyQuery } from '../keys/find-key.js';
import { Actions, type Notice } from './actions.js';
import { type Polled, usePoll } from './api.js';
import { Alarms } from './fleet/alarms.js';
import { Answers } from './fleet/answers.js';
import { Charts } from './fleet/charts.js';
import { Origins, Patterns } from './fleet/tables.js';
import { counted } from './format.js';
import { InvalidateForm } from './keys/invalidate-form.js';
import { KeyDialog } from './keys/key-dialog.js';
import { LookupForm } from './keys/lookup-form.js';
import { TopKeys } from './keys/top-keys.js';

const NOTICE_MS = 8000;

function Page(): VNode {
  const polled = usePoll<Overview>('overview');
  const { answer: overview, problem } = polled;
  const [openedKey, openKey] = useState<KeyQuery>();
  const [notice, notify] = useState<Notice>();
  useEffect(() => {
    const timer = setTimeout(notify, NOTICE_MS, undefined);
    return () => clearTimeout(timer);
  }, [notice]);

  return (
    <Actions.Provider value={{ readOnly: overview?.readOnly ?? true, notify, openKey }}>
      <Header {...polled} />
      {overview && (
        <main class={problem ? 'outdated' : ''}>
          <Alarms alarms={overview.alarms} />
          <div class="forms">
            <LookupForm patterns={overview.patterns} />
            {!overview.readOnly && <InvalidateForm patterns={overview.patterns} />}
          </div>
          <Answers overview={overview} />
          <Charts overview={overview} />
          <Patterns patterns={overview.patterns} />
          <Origins queues={overview.queues} />
          <TopKeys top={overview.top} />
        </main>
      )}
      {openedKey && (
        <KeyDialog key={JSON.stringify(openedKey)} query={openedKey} onClose={() => openKey(undefined)} />
      )}
      <p class={`notice ${notice?.tone ?? ''}`} role="status">
        {notice?.text}
      </p>
    </Actions.Provider>
  );
}

function Header({ answer, answeredAt, problem }: Polled<Overview>): VNode {
  const time = answeredAt?.toLocaleTimeString();
  const facts = answer && [
    counted(answer.workers.length, 'worker'),
    counted(answer.queues.length, 'origin'),
    counted(answer.patterns.length, 'pattern'),
    ...(answer.readOnly ? ['read-only'] : []),
    time,
  ];
  return (
    <>
      <header>
        <h1>Forewarm</h1>
        <p>{facts?.join(' · ') ?? 'Connecting…'}</p>
        <nav>
          <a href="queues">Queues</a> <a href="metrics">Metrics</a>
        </nav>
      </header>
      {problem && (
        <p class="outage" role="alert">
          {`${problem}. ${time ? `The figures below are from ${time}. ` : ''}Retrying.`}
        </p>
      )}
    </>
  );
}

render(<Page />, document.body);
