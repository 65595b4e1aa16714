import type { Overview } from '../http/overview.js';
import { showAnswers } from './answers.js';
import { showBoards } from './boards.js';
import { showCharts } from './charts.js';
import { byId } from './dom.js';
import { counted } from './format.js';
import { request } from './request.js';

const POLL_MS = 1000;
let shownAt: string | undefined;

function show(overview: Overview): void {
  const { workers, queues, patterns, readOnly } = overview;
  shownAt = new Date().toLocaleTimeString();
  byId('fleet').textContent = [
    counted(workers.length, 'worker'),
    counted(queues.length, 'origin'),
    counted(patterns.length, 'active pattern'),
    ...(readOnly ? ['read-only'] : []),
    `updated ${shownAt}`,
  ].join(' · ');
  showAnswers(overview);
  showCharts(overview);
  showBoards(overview);
}

function showOutage(problem: string | undefined): void {
  const outage = byId('outage');
  const text = problem
    ? `${problem}. ${shownAt ? `The figures below are from ${shownAt}. ` : ''}Retrying.`
    : '';
  // A screen reader announces every change.
  if (outage.textContent !== text) outage.textContent = text;
  outage.hidden = !problem;
  document.querySelector('main')?.classList.toggle('outdated', !outage.hidden);
}

async function poll(): Promise<void> {
  try {
    // A forgotten tab must not keep Redis scanning.
    if (document.hidden) return;
    show(await request<Overview>('overview'));
    showOutage(undefined);
  } catch (error) {
    showOutage((error as Error).message);
  } finally {
    setTimeout(poll, POLL_MS);
  }
}

void poll();
