import type { VNode } from 'preact';
import type { Totals } from '../../../observability/counters.js';
import type { Overview } from '../../http/overview.js';
import { counted, figure, percent, span, sum, versioned } from '../format.js';
import type { Tone } from '../parts.js';

type Answer = readonly [headline: string, detail: string, tone?: Tone];

/** The alarms that answer the last question, the gravest first. */
const HEADLINES = {
  paused: 'Paused',
  unserved: 'No worker',
  breaker: 'Breaker open',
  failing: 'Failing',
  quarantined: 'Quarantined',
  shedding: 'Overloaded',
  behind: 'Behind',
};

/** Expiries are bunched where one of the sixty steps holds this share of them, and this many. */
const BUNCH = { share: 0.25, count: 50 };

const QUESTIONS: Record<string, (overview: Overview) => Answer> = {
  'Which key is missing most?': mostMissed,
  'How long does a rebuild take?': rebuildTime,
  'Are many keys expiring together?': bunching,
  'Is anything rebuilt twice?': repeats,
  'Are refreshes failing or behind?': trouble,
};

export function Answers({ overview }: { overview: Overview }): VNode {
  return (
    <div class="answers">
      {Object.entries(QUESTIONS).map(([question, answer]) => {
        const [headline, detail, tone = ''] = answer(overview);
        return (
          <section key={question} aria-label={question}>
            <h2>{question}</h2>
            <p class={`answer ${tone}`} title={headline}>
              {headline}
            </p>
            <p class="detail">{detail}</p>
          </section>
        );
      })}
    </div>
  );
}

function worstPattern({ patterns }: Overview, amount: (totals: Totals) => number): string {
  const [worst] = patterns.toSorted((a, b) => amount(b.totals) - amount(a.totals));
  return worst ? versioned(worst.pattern, worst) : '';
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
  return bunched
    ? [
        `Yes, ${percent(peak.count / entries)}`,
        `${detail}${peak.pattern ? ` Most are of ${peak.pattern}.` : ''}`,
        'warn',
      ]
    : ['No', detail, 'good'];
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
  return [
    `Yes, ${counted(wasted, 'load')}`,
    `In 10 min: ${parts.join(', ')}. Most are of ${worstPattern(overview, (totals) => totals.discarded + totals.lost + totals.takeovers)}.`,
    'warn',
  ];
}

function trouble(overview: Overview): Answer {
  const failed = total(overview, 'failed');
  const waiting = sum(overview.queues, (queue) => queue.waiting);
  const loads = counted(total(overview, 'loads'), 'load');
  const detail = `${figure(failed)} of ${loads} failed in 10 min, and ${figure(waiting)} queued.`;
  for (const [check, headline] of Object.entries(HEADLINES)) {
    const alarm = overview.alarms.find((each) => each.check === check);
    if (alarm) return [headline, `${alarm.subject}. ${detail}`, 'bad'];
  }
  if (failed === 0) return ['No', detail, 'good'];
  return [
    'Some failed',
    `${detail} Most are of ${worstPattern(overview, (totals) => totals.failed)}.`,
    'warn',
  ];
}
