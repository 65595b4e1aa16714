import type { VNode } from 'preact';
import type { Finding } from '../../doctor/finding.js';
import { PauseButton } from '../actions.js';
import { OpenButton } from '../keys/key-parts.js';

/** What `forewarm doctor` would find, each with a button to its cure where there is one. */
export function Alarms({ alarms }: { alarms: readonly Finding[] }): VNode | null {
  if (alarms.length === 0) return null;
  return (
    <ul class="alarms" aria-label="Alarms">
      {alarms.map(({ level, check, subject, message, cure, key, origin }) => (
        <li key={`${check} ${subject} ${key?.key}`} class={level === 'problem' ? 'bad' : 'warn'}>
          <div>
            <p>
              <code>{subject}</code> {message}
            </p>
            <p class="detail">{cure}</p>
          </div>
          {key && <OpenButton keyRef={key} />}
          {origin && check === 'paused' && <PauseButton origin={origin} paused />}
        </li>
      ))}
    </ul>
  );
}
