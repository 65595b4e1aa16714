import type { Ranking } from '../../observability/top-keys.js';
import type { Overview } from '../http/overview.js';
import type { TopKey } from '../top.js';
import { byId, element, panel, type Tone } from './dom.js';
import { figure, span } from './format.js';
import { request } from './request.js';

const BOARDS: readonly (readonly [ranking: Ranking, title: string, counts: string, empty: string])[] = [
  ['reads', 'Hot keys', 'Reads', 'No key is being read.'],
  ['misses', 'Most missed', 'Misses', 'No read has missed lately.'],
  ['failures', 'Failing', 'Failures', 'No load has failed lately.'],
  ['repeats', 'Rebuilt twice', 'Repeats', 'No load has been wasted lately.'],
];

const NOTICE_MS = 6000;
let noticeTimer: number | undefined;

const views = BOARDS.map(([ranking, title, counts, empty]) => {
  const body = element('div', '');
  byId('boards').append(panel(title, element('p', 'detail', 'counts halve each minute'), body));
  return { ranking, counts, empty, body };
});

export function showBoards({ top, readOnly }: Overview): void {
  for (const { ranking, counts, empty, body } of views) {
    // Rows that moved under the pointer would send a click to another key.
    if (body.querySelector('.actions:hover, :focus-visible')) continue;
    const rows = top[ranking].flatMap((key) => [
      row(key, readOnly),
      ...(ranking === 'failures' ? errorRow(key) : []),
    ]);
    const head = element(
      'tr',
      '',
      element('th', 'key', 'Key'),
      element('th', 'state', 'State'),
      ...[counts, 'Load', 'Queue', ''].map((label) => element('th', '', label)),
    );
    body.replaceChildren(
      rows.length > 0 ? element('table', '', head, ...rows) : element('p', 'empty', empty),
    );
  }
}

function row(key: TopKey, readOnly: boolean): HTMLElement {
  const { entry, version } = key;
  const [state, tone] = stateOf(key);
  const name = element('td', 'key', element('code', '', key.key));
  if (version > 1) name.append(element('span', 'detail', ` v${version}`));
  const buttons = [
    button('Refresh', 'refresh', key, 'Asked for a refresh of'),
    button('Invalidate', 'invalidate', key, 'Invalidated'),
  ];
  return element(
    'tr',
    '',
    name,
    element('td', `state ${tone}`, state),
    element('td', '', figure(Math.round(key.count) || key.count)),
    element('td', '', entry ? span(entry.loadMs) : '–'),
    element('td', '', entry ? span(entry.queueMs) : '–'),
    element('td', 'actions', ...(readOnly ? [] : buttons)),
  );
}

function errorRow({ lastError }: TopKey): HTMLElement[] {
  if (!lastError) return [];
  return [element('tr', '', Object.assign(element('td', 'key detail', lastError), { colSpan: 6 }))];
}

function stateOf({ status, entry, lease, backoff }: TopKey): [string, Tone] {
  const fresh = status === 'fresh' || status === 'absent';
  if (lease && lease.leftMs < 0) return [`${status}, lease lapsed`, 'bad'];
  if (lease) return [`${status}, loading`, fresh ? 'good' : 'warn'];
  if (backoff) return [`${status}, failed ${backoff.failures}×`, 'bad'];
  return fresh && entry ? [`${status} for ${span(Math.max(0, entry.freshForMs))}`, 'good'] : [status, 'warn'];
}

function button(label: string, route: string, { key, pattern, version }: TopKey, done: string): HTMLElement {
  const node = element('button', '', label);
  node.addEventListener('click', () =>
    request(route, { key, pattern, version }).then(
      () => notify(`${done} ${key}`, 'good'),
      (error: Error) => notify(error.message, 'bad'),
    ),
  );
  return node;
}

function notify(text: string, tone: Tone): void {
  const notice = Object.assign(byId('notice'), { textContent: text, className: tone });
  clearTimeout(noticeTimer);
  noticeTimer = window.setTimeout(() => notice.replaceChildren(), NOTICE_MS);
}
