import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect, vi } from 'vitest';
import { eventually } from '../support/eventually.js';
import { test } from '../support/fixture.js';
import { statistic } from '../support/servers.js';
import { tagIndex } from '../support/tag-index.js';

const SOAK = process.env.FOREWARM_SOAK === '1';
const KEYS = SOAK ? 1_000_000 : 20_000;
const STEP = 1000;
/** Of each step. The rest are set, which is many times quicker. */
const LOADED = 20;
const MB = 1024 * 1024;

setFlagsFromString('--expose-gc');
const collectGarbage: () => void = runInNewContext('gc');

test(`${KEYS} tagged keys come and expire, and leave nothing behind`, {
  timeout: SOAK ? 900_000 : 90_000,
}, async ({ soloRig: rig }) => {
  const film = defineKey('film:{id}', {
    ttl: '2s',
    beta: 0,
    wait: 0,
    local: '1s',
    tags: ({ id }) => [`film:${id}`, 'films'],
  });
  await rig.worker([defineHandler(film, { load: ({ id }) => id })], { onEvent: undefined });
  const reader = rig.reader({ onEvent: undefined });
  async function pass(from: number) {
    const all = Array.from({ length: STEP }, (_, index) => ({ id: `${from + index}` }));
    await Promise.all(all.slice(LOADED).map((params) => reader.set(film, params, params.id)));
    expect(await reader.getMany(film, all, { wait: '30s' })).toEqual(all.map(({ id }) => id));
  }
  async function memory() {
    collectGarbage();
    return {
      heap: process.memoryUsage().heapUsed / MB,
      redis: (await statistic(rig.redis, 'used_memory')) / MB,
    };
  }
  await pass(-STEP);
  const before = await memory();

  for (let from = 0; from < KEYS; from += STEP) await pass(from);
  const loaded = await memory();

  const { members, expiry, stamps } = tagIndex(rig);
  await eventually(async () => expect(await rig.redis.exists(members, expiry, stamps)).toBe(0), 60_000);
  // The write fences last half a minute, and listing them is costly.
  const seldom = { timeout: 60_000, interval: 500 };
  await vi.waitFor(async () => expect(await rig.keys(`${rig.prefix}:{*`)).toEqual([]), seldom);
  await eventually(async () => {
    const { heap, redis } = await memory();
    expect(heap - before.heap).toBeLessThan(4);
    expect(redis - before.redis).toBeLessThan(2);
  });
  if (SOAK) console.table({ 'MB before': before, 'MB loaded': loaded, 'MB after': await memory() });
});
