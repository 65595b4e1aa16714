import { slugOf } from '../../keys/key.js';
import { leadsToReplica } from '../../redis/failures.js';
import { findLimitations } from '../../redis/limitations.js';
import { serverInfo } from '../../redis/server-info.js';
import { judgeHolder, judgeLocalUse } from '../fleet/local-copies.js';
import { knownKeys } from '../fleet/patterns.js';
import { fleetStatus, type Status, servedOrigins } from '../fleet/status.js';
import type { Operator } from '../operator.js';
import type { Finding, Verdict } from './finding.js';
import { judgeLimitation, judgeServer, ON_A_REPLICA } from './redis.js';
import { judgeOrigin, judgePattern, MANY_MISSED_KEYS, type Suspects } from './traffic.js';

/** Checks Redis, then the fleet and its last ten minutes of traffic. */
export async function examine(operator: Operator): Promise<Finding[]> {
  const servers: Finding[] = [];
  try {
    servers.push(...(await examineServers(operator)));
    servers.push(...(await findLimitations(operator.connections)).map(judgeLimitation));
    const [status, suspects] = await Promise.all([fleetStatus(operator), suspectKeys(operator)]);
    return [...servers, ...judgeFleet(status, suspects)];
  } catch (error) {
    if (leadsToReplica(error)) return [ON_A_REPLICA];
    // An old or full Redis refuses the scripts, and the findings so far say why.
    if (servers.some(({ level }) => level === 'problem')) return servers;
    throw error;
  }
}

export async function examineServers({ connections }: Operator): Promise<Finding[]> {
  const [caches, queues] = await Promise.all([serverInfo(connections.cache), serverInfo(connections.queue)]);
  const cacheOnly = caches.filter(({ address }) => !queues.some((queue) => queue.address === address));
  return [...cacheOnly, ...queues].flatMap((server) =>
    about(server.address, judgeServer(server, queues.includes(server))),
  );
}

/** By slug. */
export async function suspectKeys(operator: Operator): Promise<Map<string, Suspects>> {
  const { topKeys } = operator;
  const perPattern = Array.from((await knownKeys(operator)).keys(), async (slug) => {
    const [missed, failing] = await Promise.all([
      topKeys.top(slug, 'misses', { limit: MANY_MISSED_KEYS }),
      topKeys.top(slug, 'failures', { limit: 1 }),
    ]);
    return [slug, { missed, failing }] as const;
  });
  return new Map(await Promise.all(perPattern));
}

export function judgeFleet(
  { workers, queues, patterns, holders }: Status,
  suspects: ReadonlyMap<string, Suspects>,
): Finding[] {
  const served = servedOrigins(workers);
  const perPattern = patterns.flatMap((report) => {
    const { pattern, version, origin, totals } = report;
    // Where other workers serve the origin, what waits there may be theirs.
    const stranded = served.has(origin) ? 0 : (queues.find((queue) => queue.origin === origin)?.waiting ?? 0);
    const keys = suspects.get(slugOf(pattern, version)) ?? { missed: [], failing: [] };
    const verdicts = [...judgePattern(report, keys, stranded), ...judgeLocalUse(report)];
    const message = `In the last ten minutes: reads ${totals.reads}, loads ${totals.loads}`;
    return about(
      `${pattern} v${version}`,
      verdicts.length > 0 ? verdicts : [{ level: 'ok', check: 'traffic', message }],
    );
  });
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
    ...queues.flatMap((queue) =>
      about(`origin ${queue.origin}`, judgeOrigin(queue, served.has(queue.origin))),
    ),
    ...perPattern,
    ...holders.flatMap((holder) => about(`reader ${holder.host}:${holder.pid}`, judgeHolder(holder))),
  ];
}

function about(subject: string, verdicts: Iterable<Verdict>): Finding[] {
  return Array.from(verdicts, (verdict) => ({ subject, ...verdict }));
}
