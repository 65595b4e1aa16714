import { defineKey } from 'forewarm';
import { expect } from 'vitest';
import { definitionOf } from '../../src/keys/key.js';
import { test } from '../support/fixture.js';
import { openStores } from '../support/stores.js';

const film = definitionOf(defineKey('film:{id}', { ttl: '10m' }));
const REASONS = { waiting: 'miss', refresh: 'early', warm: 'warm' } as const;

test.for([
  { urgencies: ['waiting', 'waiting'], merged: { reason: 'miss', waiting: true } },
  { urgencies: ['waiting', 'warm'], merged: { reason: 'miss' } },
  { urgencies: ['warm', 'waiting'], merged: { reason: 'miss' } },
  { urgencies: ['refresh', 'warm', 'warm'], merged: { reason: 'early' } },
] as const)('asks for one pending key merge into one: $urgencies', async ({ urgencies, merged }, { rig }) => {
  const { producer, queues, names } = openStores(rig);
  const { origin, slug } = film;
  await queues.backlog.enlist(origin, [{ key: film, batched: true }]);
  const request = { key: 'film:,"at":1', params: '', seen: 0 };

  for (const urgency of urgencies)
    await producer.ask(film, urgency, { ...request, reason: REASONS[urgency] });
  const [, score] = await rig.redis
    .zrange(names.origin(origin.name).pending(slug), 0, '0', 'WITHSCORES')
    .then((rows) => rows.flat());
  const [job] = await queues.of(origin.name).getJobs('prioritized');
  const { data } = await queues.backlog.take(
    origin.name,
    slug,
    { id: job?.id as string, deduplicationId: '' },
    9,
  );

  expect(JSON.parse(data as string).asks).toEqual([{ ...request, ...merged, at: Number(score) % 1e13 }]);
});
