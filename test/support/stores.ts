import { pino } from 'pino';
import { z } from 'zod';
import { Reporter } from '../../src/observability/reporter.js';
import { Statistics } from '../../src/observability/statistics.js';
import { TopKeys } from '../../src/observability/top-keys.js';
import { openQueueServices } from '../../src/queue/services.js';
import { Connections } from '../../src/redis/connections.js';
import { connectionOptions } from '../../src/settings.js';
import { PATIENT_TIMEOUT, type Rig } from './rig.js';

/** The layer under readers and workers, on the test's prefix. */
export function openStores(rig: Rig) {
  const reporter = new Reporter({ logger: pino({ level: 'silent' }) });
  const settings = z.object(connectionOptions).parse({ ...rig.connection, redisTimeout: PATIENT_TIMEOUT });
  const connections = new Connections(settings, reporter);
  rig.onClose(() => connections.close());
  const { queue, names } = connections;
  return {
    ...openQueueServices(connections, reporter),
    names,
    topKeys: new TopKeys(queue, names),
    statistics: new Statistics(queue, names),
  };
}
