import type { Totals } from '../../observability/counters.js';
import type { Overview } from '../http/overview.js';
import { byId, element, type Tone } from './dom.js';
import { counted, figure, percent, span, sum } from './format.js';

type Answer = readonly [headline: string, detail: string, tone?: Tone];

/** A queue whose oldest job has waited this long has used up a read's default `wait`. */
const BEHIND_MS = 5000;

/** Expiries are bunched where one of the sixty steps holds this share of them, and this many. */
const BUNCH = { share: 0.25, count: 50 };

const QUESTIONS: Record<string, (overview: Overview) => Answer> = {
  'Which key is missing most?': mostMissed,
  'How long does a rebuild take?': rebuildTime,
  'Are many keys expiring together?': bunching,
  'Is anything rebuilt twice?': repeats,
  'Are refreshes failing or behind?': trouble,
};

export function showAnswers(overview: Overview): void {
  const cards = Object.entries(QUESTIONS).map(([question, answer]) => {
    const [headline, detail, tone = ''] = answer(overview);
    const answered = Object.assign(element('p', `answer ${tone}`, headline), { title: headline });
    const card = element(
      'section',
      '',
      element('h2', '', question),
      answered,
      element('p', 'detail', detail),
    );
    card.ariaLabel = question;
    return card;
  });
  byId('answers').replaceChildren(...cards);
}

function total({ patterns }: Overview, name: keyof Totals): number {
  return sum(patterns, ({ totals }) => totals[name]);
}

function mostMissed(overview: Overview): Answer {
  const [reads, misses] = [total(overview, 'reads'), total(overview, 'misses')];
  if (reads === 0) return ['No reads', 'None in the last 10 min.'];
  const all = `${figure(misses)} of ${counted(reads, 'read')} missed in 10 min.`;
  const [worst] = overview.top.misses;
  if (worst === undefined) return ['None', all, 'good'];
  const { entry } = worst;
  return [worst.key, entry ? `It rebuilds in ${span(entry.loadMs + entry.queueMs)}. ${all}` : all];
}

function rebuildTime(overview: Overview): Answer {
  const [calls, loads] = [total(overview, 'calls'), total(overview, 'loads')];
  if (calls === 0) return ['No rebuilds', 'None in the last 10 min.'];
  const [loadMs, queueMs] = [total(overview, 'callMs') / calls, total(overview, 'queueMs') / (loads || 1)];
  const parts = `${span(loadMs)} loading and ${span(queueMs)} queued`;
  return [span(loadMs + queueMs), `${parts}: the mean of ${counted(calls, 'origin call')} in 10 min.`];
}

function bunching({ expiries: { entries, peak, stepMs, exact } }: Overview): Answer {
  if (entries === 0) return ['No entries', 'Nothing in Redis is fresh.'];
  const share = `${exact ? '' : 'About '}${figure(peak.count)} of ${figure(entries)}`;
  const when = peak.inMs === 0 ? 'now' : `in ${span(peak.inMs)}`;
  const detail = `The peak is ${when}. ${share} expire within ${span(stepMs)}.`;
  const bunched = peak.count >= Math.max(BUNCH.count, BUNCH.share * entries);
  return bunched ? [`Yes, ${percent(peak.count / entries)}`, detail, 'warn'] : ['No', detail, 'good'];
}

function repeats(overview: Overview): Answer {
  const causes = [
    [total(overview, 'discarded'), 'invalidated while loading'],
    [total(overview, 'lost'), 'lost the lease'],
    [total(overview, 'takeovers'), 'taken over'],
  ] as const;
  const wasted = sum(causes, ([count]) => count);
  if (wasted === 0)
    return ['No', `0 of ${counted(total(overview, 'loads'), 'load')} wasted in 10 min.`, 'good'];
  const parts = causes.filter(([count]) => count > 0).map(([count, cause]) => `${figure(count)} ${cause}`);
  return [`Yes, ${counted(wasted, 'load')}`, `In 10 min: ${parts.join(', ')}.`, 'warn'];
}

function trouble(overview: Overview): Answer {
  const { queues, patterns, seconds } = overview;
  const unserved = patterns.find(({ workers }) => workers === 0);
  const paused = queues.find((queue) => queue.paused);
  const oldestMs = Math.max(0, ...queues.map((queue) => queue.oldestMs));
  const failed = total(overview, 'failed');
  const waiting = sum(queues, (queue) => queue.waiting);
  const backlog =
    waiting === 0 ? 'Nothing is queued' : `${figure(waiting)} queued, for up to ${span(oldestMs)}`;
  const detail = `${figure(failed)} of ${counted(total(overview, 'loads'), 'load')} failed in 10 min. ${backlog}.`;

  if (paused) return ['Paused', `The queue of ${paused.origin} is paused. ${detail}`, 'bad'];
  if (sum(seconds.slice(-60), (second) => second.failed) > 0) return ['Failing', detail, 'bad'];
  if (oldestMs >= BEHIND_MS) return [`${span(oldestMs)} behind`, detail, 'bad'];
  if (unserved) {
    return ['No worker', `None serves ${unserved.pattern}, version ${unserved.version}. ${detail}`, 'warn'];
  }
  return failed > 0 ? ['Not in the last minute', detail, 'warn'] : ['No', detail, 'good'];
}
