import { RANKINGS, type Ranking } from '../../observability/top-keys.js';
import { type Expiries, upcomingExpiries } from '../expiries.js';
import type { Operator } from '../operator.js';
import { fleetStatus, recentSeconds, type Second, type Status } from '../status.js';
import { type TopKey, topKeys } from '../top.js';
import { shared } from './shared.js';

/** All that the live page shows. */
export interface Overview extends Status {
  readonly readOnly: boolean;
  readonly seconds: Second[];
  readonly expiries: Expiries;
  readonly top: Record<Ranking, TopKey[]>;
}

const KEYS_PER_RANKING = 8;

/** However many pages are open, Redis is asked twice a second and scanned every five seconds. */
export function overviews(operator: Operator, readOnly: boolean): () => Promise<Overview> {
  const scan = shared(5000, () => upcomingExpiries(operator));
  return shared(500, async () => {
    const [status, seconds, expiries, rankings] = await Promise.all([
      fleetStatus(operator),
      recentSeconds(operator),
      scan(),
      Promise.all(
        RANKINGS.map(async (ranking) => [ranking, await topKeys(operator, ranking, KEYS_PER_RANKING)]),
      ),
    ]);
    return { ...status, readOnly, seconds, expiries, top: Object.fromEntries(rankings) };
  });
}
