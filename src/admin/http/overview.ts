import { RANKINGS, type Ranking } from '../../observability/rankings.js';
import { examineServers, judgeFleet, suspectKeys } from '../doctor/doctor.js';
import type { Finding } from '../doctor/finding.js';
import { type Expiries, upcomingExpiries } from '../fleet/expiries.js';
import { fleetStatus, recentSeconds, type Second, type Status } from '../fleet/status.js';
import { type TopKey, topKeys } from '../fleet/top.js';
import type { Operator } from '../operator.js';
import { shared } from './shared.js';

/** All that the live page shows. */
export interface Overview extends Status {
  readonly readOnly: boolean;
  /** The doctor's problems, then its advice. */
  readonly alarms: Finding[];
  readonly seconds: Second[];
  readonly expiries: Expiries;
  readonly top: Record<Ranking, TopKey[]>;
}

const KEYS_PER_RANKING = 8;

/** However many pages are open, Redis is asked twice a second and scanned every five seconds. */
export function overviews(operator: Operator, readOnly: boolean): () => Promise<Overview> {
  const slowParts = shared(5000, () =>
    Promise.all([upcomingExpiries(operator), examineServers(operator), suspectKeys(operator)]),
  );
  return shared(500, async () => {
    const [status, [expiries, servers, suspects], rankings] = await Promise.all([
      fleetStatus(operator),
      slowParts(),
      Promise.all(
        RANKINGS.map(async (ranking) => [ranking, await topKeys(operator, ranking, KEYS_PER_RANKING)]),
      ),
    ]);
    const findings = [...servers, ...judgeFleet(status, suspects)];
    return {
      ...status,
      readOnly,
      alarms: ['problem', 'advice'].flatMap((level) => findings.filter((finding) => finding.level === level)),
      seconds: await recentSeconds(operator, status),
      expiries,
      top: Object.fromEntries(rankings),
    };
  });
}
