import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { definitionOf } from '../../../src/keys/key.js';
import type { JobData } from '../../../src/queue/job.js';
import { test } from '../../support/fixture.js';
import type { Rig } from '../../support/rig.js';
import { openStores } from '../../support/stores.js';

const film = defineKey('film:{id}', { ttl: '10m', wait: '20s' });
const definition = definitionOf(film);

function planner(rig: Rig) {
  const { producer, queues, queueTime } = openStores(rig);
  const requestOf = (id: string) =>
    ({ key: `film:${id}`, reason: 'ahead', params: definition.naming.pack({ id }), seen: 0 }) as const;
  return {
    async plan(...ids: string[]) {
      await queueTime.sync();
      await producer.enqueueLater(definition, [{ keys: ids.map(requestOf), delay: 600_000 }]);
    },
    async planned() {
      const jobs = await queues.of(definition.origin.name).getDelayed();
      return jobs.map(({ data }) => (data as JobData).asks.map(({ key }) => key).join()).sort();
    },
  };
}

test('a key that joins a planned batch gets a job, and the same batch does not get two', async ({ rig }) => {
  const { plan, planned } = planner(rig);
  await plan('a');
  await plan('a', 'b');
  await plan('b', 'a');
  expect(await planned()).toEqual(['film:a', 'film:a,film:b']);
});

test('a delayed job does not swallow a refresh', async ({ rig }) => {
  const { plan, planned } = planner(rig);
  await rig.worker([defineHandler(film, { load: (_params, { reason }) => reason })]);
  await plan('a');
  await rig.reader().refresh(film, { id: 'a' });
  expect(await rig.events.next(({ type }) => type === 'load')).toMatchObject({ reason: 'manual' });
  expect(await planned()).toEqual(['film:a']);
});
