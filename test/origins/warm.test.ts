import { defineKey, defineOrigin } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { entryNames, headerOf, MINUTE } from '../support/entries.js';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import { gate } from '../support/gate.js';
import { heldHandler } from '../support/held-handler.js';
import { ids } from '../support/ids.js';
import { onlyQueue, untilBacklog } from '../support/queues.js';

const item = defineKey('item:{id}', { ttl: '10m', wait: '1s' });

test.concurrent('warm reads its source no further than half the backlog ahead, leaving room for a miss', async ({
  rig,
}) => {
  const key = defineKey('item:{id}', {
    ttl: '10m',
    wait: '25s',
    origin: defineOrigin('db', { maxBacklog: 20 }),
  });
  const worker = await rig.worker([defineHandler(key, { load: ({ id }) => id })]);
  const queue = onlyQueue(worker);
  await queue.pause();
  let pulled = 0;
  function* source() {
    while (pulled < 25) yield { id: String(pulled++) };
  }
  const reader = rig.reader();
  const reported = gate();
  const warming = reader.warm(key, source(), { onProgress: () => reported.open() });
  await Promise.all([reported.opened, untilBacklog(worker, 10)]);
  const read = reader.get(key, { id: 'miss' });
  await untilBacklog(worker, 11);

  expect(pulled).toBe(10);
  await queue.resume();
  expect(await read).toBe('miss');
  expect(await warming).toEqual({ loaded: 25, fresh: 0, absent: 0, failed: 0 });
});

test.concurrent('warm says so when no worker serves the pattern', async ({ rig }) => {
  expect(await failureOf(rig.reader().warm(item, ids(3)))).toMatchObject(
    coded('WAIT_TIMEOUT', 'no worker serves'),
  );
});

test.concurrent("warm outlasts the key's wait while a worker is busy with it", async ({ rig }) => {
  const { handler, loads } = heldHandler(item);
  await rig.worker([handler]);
  const reader = rig.reader();
  const warming = reader.warm(item, ids(1));
  const load = await loads.next();

  await failureOf(reader.get(item, { id: '0' }, { wait: '1500ms' }));
  load.resolve('slow');

  expect(await warming).toEqual({ loaded: 1, fresh: 0, absent: 0, failed: 0 });
});

test.concurrent('keys that are warmed together expire apart', async ({ rig }) => {
  await rig.worker([
    defineHandler(item, {
      loadMany(items) {
        for (const { resolve } of items) resolve('warm');
      },
    }),
  ]);

  await rig.reader().warm(item, ids(200));

  const headers = await Promise.all((await entryNames(rig)).map((name) => headerOf(rig, name)));
  const ttls = headers.map(({ ttl }) => ttl);
  expect(ttls).toHaveLength(200);
  expect(Math.max(...ttls) - Math.min(...ttls)).toBeGreaterThan(MINUTE / 2);
});
