import { setTimeout as sleep } from 'node:timers/promises';
import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import type { RedisServer } from '../../../scripts/redis-server.js';
import { command, startCluster, untilAll } from '../../../scripts/redis-topologies.js';
import { test } from '../../support/fixture.js';

/** BullMQ replaces a blocking connection that has been silent for 2 s. */
const SILENCE_MS = 2500;

test('a worker that reconnects while the Cluster is down takes jobs once it is up', async ({ rig }) => {
  const cluster = await startCluster({ shards: 2 });
  rig.onClose(cluster.stop);
  const onEach = (...words: [string, ...(string | number)[]]) =>
    Promise.all(cluster.servers.map((server) => command(server, ...words)));
  const score = defineKey('score', { ttl: '10m', wait: '10s' });
  await rig.worker([defineHandler(score, { load: () => 1 })], { redis: cluster.url });

  await onEach('CLUSTER', 'DELSLOTS', 0);
  await onEach('CLIENT', 'PAUSE', SILENCE_MS);
  await sleep(SILENCE_MS + 1000);
  await command(cluster.servers[0] as RedisServer, 'CLUSTER', 'ADDSLOTS', 0);
  await untilAll(cluster.servers, ['CLUSTER', 'INFO'], /state:ok/);

  expect(await rig.reader({ redis: cluster.url }).get(score)).toBe(1);
});
