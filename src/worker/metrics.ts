import type { Counters } from '../observability/counters.js';
import { byLabel, inSeconds, type MetricFamily, single } from '../observability/metrics.js';
import type { QueueState } from '../queue/queue-state.js';

export const LOAD_METRICS: readonly MetricFamily<Counters>[] = [
  {
    name: 'forewarm_loads_total',
    type: 'counter',
    help: 'Keys loaded, by why and with what outcome.',
    samples: ({ loads }) =>
      Object.entries(loads).flatMap(([reason, outcomes]) => byLabel('outcome', outcomes, { reason })),
  },
  {
    name: 'forewarm_discarded_writes_total',
    type: 'counter',
    help: 'Results that were not stored, because the key was invalidated or the lease was lost.',
    samples: (counters) =>
      byLabel('cause', {
        invalidated: counters.loadsBy(['discarded']),
        lease_lost: counters.loadsBy(['lost']),
      }),
  },
  {
    name: 'forewarm_lease_takeovers_total',
    type: 'counter',
    help: 'Loads begun again because the worker that held the lease died or hung.',
    samples: ({ takeovers }) => single(takeovers),
  },
  {
    name: 'forewarm_skips_total',
    type: 'counter',
    help: 'Queued keys that needed no origin call.',
    samples: ({ skips }) => byLabel('cause', skips),
  },
  {
    name: 'forewarm_load_seconds',
    type: 'histogram',
    help: 'How long origin calls took. A batch is one call.',
    samples: ({ loadTime }) => inSeconds(loadTime),
  },
  {
    name: 'forewarm_queue_seconds',
    type: 'histogram',
    help: 'How long keys were queued before their load began.',
    samples: ({ queueTime }) => inSeconds(queueTime),
  },
];

/** Every worker of an origin reports the same fleet-wide figure: aggregate with max, not sum. */
export const QUEUE_METRICS: readonly MetricFamily<QueueState>[] = [
  {
    name: 'forewarm_backlog',
    type: 'gauge',
    help: 'Keys that wait to be loaded, misses included, across the fleet.',
    samples: ({ waiting }) => single(waiting),
  },
  {
    name: 'forewarm_active_jobs',
    type: 'gauge',
    help: 'Origin calls that are running, across the fleet.',
    samples: ({ active }) => single(active),
  },
  {
    name: 'forewarm_oldest_job_age_seconds',
    type: 'gauge',
    help: 'How long the oldest key that is ready to load has waited.',
    samples: ({ oldestMs }) => single(oldestMs / 1000),
  },
  {
    name: 'forewarm_queue_paused',
    type: 'gauge',
    help: '1 while an operator has paused the queue.',
    samples: ({ paused }) => single(Number(paused)),
  },
];

export const WORKER_METRICS: readonly MetricFamily<{ readonly ready: boolean }>[] = [
  {
    name: 'forewarm_worker_ready',
    type: 'gauge',
    help: '1 while this worker is taking jobs.',
    samples: ({ ready }) => single(Number(ready)),
  },
];
