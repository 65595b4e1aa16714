import { slugOf } from '../../keys/key.js';
import { isQuarantine } from '../../leases/leases.js';
import { CAPACITY } from '../../observability/top-keys.js';
import { leadsToReplica } from '../../redis/failures.js';
import { findLimitations } from '../../redis/limitations.js';
import { serverInfo } from '../../redis/server-info.js';
import { judgeHolder, judgeLocalUse } from '../fleet/local-copies.js';
import { knownKeys } from '../fleet/patterns.js';
import { fleetStatus, type OriginState, type Status, servedOrigins } from '../fleet/status.js';
import { keyState } from '../keys/key-state.js';
import type { Operator } from '../operator.js';
import type { Finding, Verdict } from './finding.js';
import { judgeLimitation, judgeServer, ON_A_REPLICA } from './redis.js';
import { judgeFailures, judgeOrigin, judgeTuning, MANY_MISSED_KEYS, type Suspects } from './traffic.js';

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
  const perPattern = Array.from(await knownKeys(operator), async ([slug, known]) => {
    const [missed, failing] = await Promise.all([
      topKeys.top(slug, 'misses', { limit: MANY_MISSED_KEYS }),
      topKeys.top(slug, 'failures', { limit: CAPACITY.failures }),
    ]);
    // The ranking remembers a quarantine that has since been lifted.
    const states = await Promise.all(
      failing
        .filter(({ error }) => isQuarantine(error))
        .map(({ name }) => keyState(operator, { ...known, key: name }, known.policy)),
    );
    const quarantined = states.filter((state) => state.quarantined).map(({ key }) => key);
    return [slug, { missed, failing, quarantined }] as const;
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
    const queue = queues.find((each) => each.origin === origin) as OriginState;
    const keys = suspects.get(slugOf(pattern, version)) ?? { missed: [], failing: [], quarantined: [] };
    const verdicts = [
      ...judgeFailures(report, keys, queue, served.has(origin)),
      ...judgeTuning(report, keys),
      ...judgeLocalUse(report),
    ];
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
