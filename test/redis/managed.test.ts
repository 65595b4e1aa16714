import slotOf from 'cluster-key-slot';
import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { findLimitations } from '../../src/redis/limitations.js';
import type { ConnectionOptions } from '../../src/settings.js';
import { eventually } from '../support/eventually.js';
import { failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import { ids } from '../support/ids.js';
import type { Rig } from '../support/rig.js';
import { extraRedis } from '../support/servers.js';
import { openConnections } from './connections.js';
import { type Rewrite, startRelay } from './relay.js';

const item = defineKey('item:{id}', { ttl: '10m', wait: '20s', tags: () => ['all'] });
const all = ids(20);

/** Misses, and then each kind of write, on many keys at once. */
async function expectFullService(rig: Rig, options: Partial<ConnectionOptions>, midway = async () => {}) {
  let value = 0;
  await rig.worker([defineHandler(item, { load: () => value })], options);
  const reader = rig.reader(options);
  await reader.getMany(item, all);
  await midway();
  for (const write of [
    () => Promise.all(all.map((params) => reader.set(item, params, value))),
    () => Promise.all(all.map((params) => reader.invalidate(item, params))),
    () => reader.invalidateTag('all'),
    () => reader.invalidateAll(item),
  ]) {
    value++;
    await write();
    expect(await reader.getMany(item, all)).toEqual(all.map(() => value));
  }
}

async function limitations(rig: Rig, options: Partial<ConnectionOptions> = {}) {
  return (await findLimitations(openConnections(rig, options))).map(({ check }) => check);
}

const behind = async (rig: Rig, rewrite: Rewrite) =>
  (await startRelay(rig, rig.connection.redis, rewrite)).url;

/** SAVE is a command that Redis refuses in scripts. */
const forbidInScripts =
  (command: string): Rewrite =>
  (words) =>
    words.map((word) => word.replaceAll(`call('${command}'`, "call('SAVE'"));

const oneSlotPerScript: Rewrite = (words) => {
  const [name = '', , count, ...rest] = words;
  if (!/^eval/i.test(name) || new Set(rest.slice(0, Number(count)).map(slotOf)).size <= 1) return words;
  return ['EVAL', `return redis.error_reply("CROSSSLOT Keys in request don't hash to the same slot")`, '0'];
};

test.concurrent('a plain Redis has no limitation', async ({ rig }) => {
  const { url } = await extraRedis(rig);
  expect([await limitations(rig), await limitations(rig, { queueRedis: url })]).toEqual([[], []]);
});

test.concurrent('with a replica but no WAIT', async ({ rig }) => {
  const args = ['--rename-command', 'WAIT', '', '--repl-diskless-sync-delay', '0'];
  const { url: redis, port, client } = await extraRedis(rig, { args });
  await extraRedis(rig, { args: ['--replicaof', '127.0.0.1', `${port}`] });
  await eventually(async () => expect(await client.info('replication')).toContain('state=online'), 10_000);

  await expectFullService(rig, { redis });
  expect(await limitations(rig, { redis })).toEqual(['wait']);
});

test.concurrent('with shards behind one endpoint', async ({ rig }) => {
  const redis = await behind(rig, oneSlotPerScript);
  await expectFullService(rig, { redis });
  expect(await limitations(rig, { redis })).toEqual(['identity']);
});

test.concurrent('without INFO in scripts', async ({ rig }) => {
  const options = {
    redis: (await extraRedis(rig)).url,
    queueRedis: await behind(rig, forbidInScripts('INFO')),
  };
  await expectFullService(rig, options);
  expect(await limitations(rig, options)).toEqual(['identity']);
});

test.concurrent('through a maintenance handoff', async ({ rig }) => {
  const relay = await startRelay(rig, rig.connection.redis);
  const reader = rig.reader({ redis: relay.url });
  await reader.set(item, { id: '1' }, 'kept');
  await reader.get(item, { id: '1' });

  const target = new URL(rig.connection.redis).host;
  relay.push(`>4\r\n+MOVING\r\n:1\r\n:15\r\n+${target}\r\n`);
  for (let read = 0; read < 20; read++) expect(await reader.get(item, { id: '1' })).toBe('kept');
  relay.forget('with a reset');

  expect(await reader.get(item, { id: '1' })).toBe('kept');
  await reader.invalidate(item, { id: '1' });
});

test.concurrent('with a password that changes', async ({ rig }) => {
  let password = rig.password;
  const asked = new Set<string>();
  const credentials = async (server: string) => {
    asked.add(server);
    return { username: rig.prefix, password };
  };
  const redis = rig.connection.redis.replace(rig.password, 'outdated');

  await expectFullService(rig, { redis, queueRedis: redis, credentials }, async () => {
    password = 'second';
    await rig.redis.call('ACL', 'SETUSER', rig.prefix, 'resetpass', '>second');
    await rig.redis.client('KILL', 'USER', rig.prefix);
  });
  expect(asked).toEqual(new Set(['redis', 'queueRedis']));
});

test.concurrent.for([
  [() => Promise.reject(new Error('no token today')), /`credentials` failed: no token today/],
  [async () => 'secret' as never, /`credentials` failed: it must return \{ password \}/],
] as const)('credentials that fail are named, and asked again: %#', async ([failing, message], { rig }) => {
  let credentials: ConnectionOptions['credentials'] & {} = failing;
  const reader = rig.reader({ credentials: (server) => credentials(server) });
  expect((await failureOf(reader.invalidate(item, { id: '1' }))).message).toMatch(message);

  credentials = () => ({ username: rig.prefix, password: rig.password });
  await eventually(() => reader.invalidate(item, { id: '1' }));
});

test.concurrent.for([
  ['no channels', ['resetchannels'], /channels.*Give its user &/],
  ['no SUBSCRIBE', ['-subscribe'], /channels.*NOPERM/],
  ['no TIME in scripts', [], /Scripts may not call TIME/],
] as const)('a worker does not start with %s', async ([, rules, message], { rig }) => {
  await rig.redis.call('ACL', 'SETUSER', rig.prefix, ...rules);
  const options = rules.length > 0 ? {} : { redis: await behind(rig, forbidInScripts('TIME')) };

  const failure = await failureOf(rig.worker([defineHandler(item, { load: () => 1 })], options));
  expect(failure).toMatchObject({ code: 'INVALID_CONFIG', message: expect.stringMatching(message) });
});
