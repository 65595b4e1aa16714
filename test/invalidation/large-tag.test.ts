import { defineKey, type Reader } from 'forewarm';
import { expect } from 'vitest';
import { test } from '../support/fixture.js';
import { statistic } from '../support/servers.js';
import { tagIndex } from '../support/tag-index.js';

const KEYS = process.env.FOREWARM_SOAK === '1' ? 100_000 : 20_000;
const STEP = 2000;

test(`two callers invalidate a tag of ${KEYS} keys: neither resolves early, and no command is large`, {
  timeout: 120_000,
}, async ({ soloRig: rig }) => {
  const film = defineKey('film:{id}', { ttl: '10m', wait: '30s', tags: () => ['films'] });
  const [first, second] = [rig.reader(), rig.reader()];
  for (let from = 0; from < KEYS; from += STEP) {
    await Promise.all(
      Array.from({ length: STEP }, (_, index) => first.set(film, { id: `${from + index}` }, 1)),
    );
  }
  const countEntries = () => rig.redis.eval("return #redis.call('KEYS', ARGV[1])", 0, `${rig.prefix}:{*:1`);
  expect(await countEntries()).toBe(KEYS);
  // Time per command depends on what else the machine does. The work per command does not.
  await rig.redis.config('SET', 'slowlog-log-slower-than', 100, 'slowlog-max-len', 100_000);
  await rig.redis.slowlog('RESET');
  await rig.redis.config('RESETSTAT');
  const leftAfter = (reader: Reader) => reader.invalidateTag('films').then(countEntries);

  expect(await Promise.all([leftAfter(first), leftAfter(second)])).toEqual([0, 0]);

  expect(await rig.redis.exists(tagIndex(rig).members)).toBe(0);
  const log = (await rig.redis.slowlog('GET', -1)) as [number, number, number, string[]][];
  const sizes = log.map(
    ([, , , args]) => args.length + Number(/\((\d+) more arg/.exec(args.at(-1) ?? '')?.[1] ?? 0),
  );
  expect(sizes.length).toBeGreaterThan(0);
  expect(sizes.filter((size) => size > 1024)).toEqual([]);
  const calls = (command: string) => statistic(rig.redis, `cmdstat_${command}`);
  expect(await calls('zrange')).toBeGreaterThan(KEYS / 512);
  expect((await calls('unlink')) / (await calls('evalsha'))).toBeLessThan(128);
});
