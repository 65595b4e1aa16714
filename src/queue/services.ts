import { Fleet } from '../observability/fleet.js';
import type { Reporter } from '../observability/reporter.js';
import { ServerTime } from '../redis/clock.js';
import type { Connections } from '../redis/connections.js';
import { Notices } from './notices.js';
import { Producer } from './producer.js';
import { Queues } from './queues.js';
import { Routes } from './routes.js';

/** What readers and workers alike use to reach the fleet. None of it touches Redis before it is used. */
export interface QueueServices {
  readonly connections: Connections;
  readonly reporter: Reporter;
  readonly queueTime: ServerTime;
  readonly queues: Queues;
  readonly fleet: Fleet;
  readonly routes: Routes;
  readonly notices: Notices;
  readonly producer: Producer;
}

export function openQueueServices(connections: Connections, reporter: Reporter): QueueServices {
  const { names, cache, queue } = connections;
  const queueTime = new ServerTime(queue);
  const queues = new Queues(queue, names, queueTime);
  const fleet = new Fleet(queue, names);
  const shared = {
    reporter,
    queueTime,
    queues,
    routes: new Routes(fleet),
    notices: new Notices(cache, names),
  };
  return { ...shared, connections, fleet, producer: new Producer(shared) };
}
