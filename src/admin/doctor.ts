import { slugOf } from '../keys/key.js';
import { serverInfo } from '../redis/server-info.js';
import type { Finding, Verdict } from './doctor-finding.js';
import { judgeServer } from './doctor-redis.js';
import { judgePattern, judgeQueue, MANY_MISSED_KEYS } from './doctor-traffic.js';
import type { Operator } from './operator.js';
import { fleetStatus } from './status.js';

/** Checks Redis, then the fleet and its last ten minutes of traffic. */
export async function examine(operator: Operator): Promise<Finding[]> {
  const servers = await examineServers(operator);
  try {
    return [...servers, ...(await examineFleet(operator))];
  } catch (error) {
    // An old, full or read-only Redis refuses the scripts, and the findings so far say why.
    if (servers.some(({ level }) => level === 'problem')) return servers;
    throw error;
  }
}

async function examineServers({ connections }: Operator): Promise<Finding[]> {
  const [caches, queues] = await Promise.all([serverInfo(connections.cache), serverInfo(connections.queue)]);
  const cacheOnly = caches.filter(({ address }) => !queues.some((queue) => queue.address === address));
  return [...cacheOnly, ...queues].flatMap((server) =>
    about(server.address, judgeServer(server, queues.includes(server))),
  );
}

async function examineFleet(operator: Operator): Promise<Finding[]> {
  const { workers, queues, patterns } = await fleetStatus(operator);
  const perPattern = await Promise.all(
    patterns.map(async (report) => {
      const { pattern, version } = report;
      const missed = await operator.topKeys.top(slugOf(pattern, version), 'misses', {
        limit: MANY_MISSED_KEYS,
      });
      const verdicts = [...judgePattern(report, missed)];
      const message = `In the last ten minutes: reads ${report.totals.reads}, loads ${report.totals.loads}`;
      return about(
        `${pattern} v${version}`,
        verdicts.length > 0 ? verdicts : [{ level: 'ok', check: 'traffic', message }],
      );
    }),
  );
  const staffing: Verdict =
    workers.length > 0
      ? { level: 'ok', check: 'workers', message: `${workers.length} running` }
      : {
          level: 'problem',
          check: 'workers',
          message: 'None is running',
          cure: 'Start forewarm worker. If one runs, compare its Redis and prefix with these',
        };
  return [
    ...about('workers', [staffing]),
    ...queues.flatMap((queue) => about(`origin ${queue.origin}`, judgeQueue(queue))),
    ...perPattern.flat(),
  ];
}

function about(subject: string, verdicts: Iterable<Verdict>): Finding[] {
  return Array.from(verdicts, (verdict) => ({ subject, ...verdict }));
}
