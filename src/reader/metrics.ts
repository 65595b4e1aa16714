import type { Counters } from '../observability/counters.js';
import { byLabel, inSeconds, type MetricFamily, single } from '../observability/metrics.js';

export const READER_METRICS: readonly MetricFamily<Counters>[] = [
  {
    name: 'forewarm_reads_total',
    type: 'counter',
    help: 'Reads, by what they returned.',
    samples: ({ reads }) => byLabel('result', reads),
  },
  {
    name: 'forewarm_misses_total',
    type: 'counter',
    help: 'Reads that found nothing to serve in the cache.',
    samples: ({ misses }) => single(misses),
  },
  {
    name: 'forewarm_shed_reads_total',
    type: 'counter',
    help: 'Reads that threw OVERLOADED.',
    samples: ({ shed }) => single(shed),
  },
  {
    name: 'forewarm_local_hits_total',
    type: 'counter',
    help: 'Reads that a local copy answered, without Redis.',
    samples: ({ localHits }) => single(localHits),
  },
  {
    name: 'forewarm_local_bytes',
    type: 'gauge',
    help: 'What local copies count against localMaxBytes.',
    samples: ({ localBytes }) => single(localBytes),
  },
  {
    name: 'forewarm_wait_seconds',
    type: 'histogram',
    help: 'How long reads waited for a worker.',
    samples: ({ waitTime }) => inSeconds(waitTime),
  },
  {
    name: 'forewarm_served_age_seconds',
    type: 'histogram',
    help: 'The age of the entries served. Local hits are sampled.',
    samples: ({ age }) => inSeconds(age),
  },
  {
    name: 'forewarm_asks_total',
    type: 'counter',
    help: 'Loads that this reader asked for, before deduplication.',
    samples: ({ asks }) => byLabel('reason', asks),
  },
];
