import { aheadLead, freshUntil } from '../../entries/freshness.js';
import { readHeader } from '../../entries/header.js';
import type { Loader } from '../../origins/handler.js';
import type { JobKey } from '../../queue/job.js';
import type { Services } from '../services.js';

/** Jobs are added only this far ahead, so a key that cools, or a wiped queue, needs no cleaning up. */
const HORIZON_MS = 2200;
/** Readers flush a key that is not among their busiest only every few seconds. */
const LEAST_IDLE_MS = 10_000;
/** A key has cooled once it has gone unread for this many of the gaps that the least rate allows. */
const IDLE_GAPS = 3;
/** To share a batch, a key may be refreshed early by this share of its TTL. */
const BATCH_SPAN = 0.05;

interface Due {
  readonly request: JobKey;
  readonly inMs: number;
}

/** Gives the hot keys that are about to expire a delayed job. One worker does it each second. */
export async function planAhead(services: Services, { key, refreshAhead, batchSize }: Loader): Promise<void> {
  const { fleet, topKeys, invalidator, producer, connections } = services;
  if (refreshAhead === undefined || !(await fleet.takeTurn(`ahead:${key.slug}`))) return;
  const { minReadsPerMinute, maxKeys, lead } = refreshAhead;
  const hot = await topKeys.top(key.slug, 'reads', {
    limit: maxKeys,
    minPerMinute: minReadsPerMinute,
    maxIdleMs: Math.max(LEAST_IDLE_MS, (IDLE_GAPS * 60_000) / minReadsPerMinute),
  });

  const entryKeyOf = connections.names.entries(key);
  const found = await Promise.all(
    hot.map(async ({ name, params }): Promise<Due[]> => {
      const { now, head } = await invalidator.entries.markRefreshAhead(entryKeyOf(name));
      const header = head && readHeader(head);
      if (!header) return [];
      const inMs = freshUntil(header, key.policy) - aheadLead(header, key.policy, lead) - now;
      if (inMs > HORIZON_MS) return [];
      return [
        { request: { key: name, reason: 'ahead', params, seen: header.writtenAt }, inMs: Math.max(0, inMs) },
      ];
    }),
  );

  const groups: { keys: JobKey[]; delay: number }[] = [];
  for (const { request, inMs } of found.flat().sort((a, b) => a.inMs - b.inMs)) {
    const last = groups.at(-1);
    if (last && last.keys.length < batchSize && inMs - last.delay <= key.policy.ttl * BATCH_SPAN) {
      last.keys.push(request);
    } else {
      groups.push({ keys: [request], delay: Math.round(inMs) });
    }
  }
  await producer.enqueueLater(key, groups);
}
