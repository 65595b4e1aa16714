import { setTimeout as sleep } from 'node:timers/promises';
import { pendingEntry } from '../entries/pending-entry.js';
import type { ForewarmError } from '../errors.js';
import { JOIN_MARGIN_MS } from '../invalidation/tag-index.js';
import type { Commit, Ending } from '../leases/leases.js';
import type { LoadOutcome } from '../observability/events.js';
import type { Loader } from '../origins/handler.js';
import type { LoadResult } from '../origins/origin-call.js';
import type { Claimed } from './claims.js';
import type { Services } from './services.js';

const RETRY_MS = 100;
/** As long as a lease: after that another worker loads the key anyway. */
const PATIENCE_MS = 5000;

export interface Landed {
  readonly outcome: LoadOutcome;
  /** A refresh was asked for during the load, and still has to happen. */
  readonly again: boolean;
}

type Unloaded = Exclude<LoadResult, { kind: 'loaded' }>;

/** Writes what an origin call gave, each result under its key's lease. */
export async function land(
  services: Services,
  handler: Loader,
  claimed: readonly Claimed[],
  results: readonly LoadResult[],
  loadMs: number,
): Promise<Landed[]> {
  const commits: Commit[] = [];
  const joins: Promise<void>[] = [];
  const others: Promise<Landed>[] = [];
  results.forEach((result, index) => {
    const lease = claimed[index] as Claimed;
    if (result.kind !== 'loaded') {
      others.push(patiently(() => giveUp(services, handler, lease, result)));
      return;
    }
    const { tags } = result;
    const epoch = tags.length > 0 ? lease.position.epoch : 0;
    const commit: Commit = {
      lease,
      draft: pendingEntry(handler.key, result, { loadMs, queueMs: lease.queueMs }, epoch),
      storeBy: undefined,
    };
    commits.push(commit);
    if (tags.length > 0) joins.push(join(services, lease, commit, tags));
  });

  const committing = async (): Promise<Ending[]> => {
    if (joins.length > 0) await Promise.all(joins);
    return patiently(() => services.leases.commit(commits));
  };
  const [endings, otherEndings] = await Promise.all([committing(), Promise.all(others)]);
  let nextCommit = 0;
  let nextOther = 0;
  return results.map((result) => {
    if (result.kind !== 'loaded') return otherEndings[nextOther++] as Landed;
    const ending = endings[nextCommit++] as Ending;
    return ending.outcome === 'stored' && result.body === undefined
      ? { ...ending, outcome: 'absent' }
      : ending;
  });
}

async function giveUp(
  { leases }: Services,
  { backoff }: Loader,
  lease: Claimed,
  result: Unloaded,
): Promise<Landed> {
  if (result.kind === 'failed' && result.pauseMs === undefined)
    return leases.fail(lease, result.error, backoff);
  await leases.release(lease);
  return { outcome: result.kind === 'failed' ? 'deferred' : 'lost', again: false };
}

/** Sets the latest time at which the entry may be stored, since it must not outlive its place in the index. */
async function join(
  services: Services,
  lease: Claimed,
  commit: Commit,
  tags: readonly string[],
): Promise<void> {
  const storeBy = Math.floor(performance.now() + lease.offset) + JOIN_MARGIN_MS;
  // Unless it joins, the value goes to the waiters alone.
  commit.storeBy = 0;
  try {
    if (await services.tags.join(lease.position, lease.entryKey, commit.draft.keepMs, tags))
      commit.storeBy = storeBy;
  } catch (error) {
    services.reporter.failed('indexing tags', error);
  }
}

/** A result cost an origin call, so a short outage is waited out rather than letting it go. */
async function patiently<T>(write: () => Promise<T>): Promise<T> {
  let giveUpAt: number | undefined;
  for (;;) {
    try {
      return await write();
    } catch (error) {
      giveUpAt ??= performance.now() + PATIENCE_MS;
      if ((error as ForewarmError).code !== 'REDIS_UNAVAILABLE' || performance.now() > giveUpAt) throw error;
      await sleep(RETRY_MS);
    }
  }
}
