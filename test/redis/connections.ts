import { pino } from 'pino';
import { z } from 'zod';
import { Reporter } from '../../src/observability/reporter.js';
import { Connections } from '../../src/redis/connections.js';
import { type ConnectionOptions, connectionOptions } from '../../src/settings.js';
import { PATIENT_TIMEOUT, type Rig } from '../support/rig.js';

/** The connections of a reader or worker, with nothing on top of them. */
export function openConnections(rig: Rig, options: Partial<ConnectionOptions> = {}): Connections {
  const given = { ...rig.connection, redisTimeout: PATIENT_TIMEOUT, ...options };
  const reporter = new Reporter({ logger: pino({ level: 'silent' }), onEvent: rig.events.record });
  const connections = new Connections(z.object(connectionOptions).parse(given), reporter);
  rig.onClose(() => connections.close());
  return connections;
}
