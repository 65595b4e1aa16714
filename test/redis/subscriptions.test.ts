import { expect } from 'vitest';
import { command, startCluster } from '../../scripts/redis-topologies.js';
import { failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import { Recorder } from '../support/recorder.js';
import { openConnections } from './connections.js';

function recordingListener() {
  const heard = new Recorder<string>();
  return {
    heard,
    onMessage: (message: Buffer) => heard.record(message.toString('hex')),
    onSubscribed: () => heard.record('subscribed'),
  };
}

test('a listener gets its own channel’s bytes, and hears of each new subscription', async ({ rig }) => {
  const { subscriptions } = openConnections(rig);
  const [first, second] = [recordingListener(), recordingListener()];
  await subscriptions.listen(`${rig.prefix}:1`, first);
  await subscriptions.listen(`${rig.prefix}:2`, second);
  expect(await first.heard.next()).toBe('subscribed');

  expect(await rig.redis.client('KILL', 'USER', rig.prefix, 'TYPE', 'pubsub')).toBe(1);
  expect(await first.heard.next()).toBe('subscribed');
  await rig.redis.publish(`${rig.prefix}:1`, Buffer.from([0xff, 0]));
  expect(await first.heard.next()).toBe('ff00');
  expect(second.heard.all).not.toContain('ff00');

  await subscriptions.unlisten(`${rig.prefix}:1`);
  expect(await rig.redis.publish(`${rig.prefix}:1`, 'x')).toBe(0);
});

test('a refused subscription rejects with the cause, and can be tried again', async ({ rig }) => {
  const { subscriptions } = openConnections(rig);
  const listener = recordingListener();
  await rig.redis.call('ACL', 'SETUSER', rig.prefix, 'resetchannels');
  expect((await failureOf(subscriptions.listen(rig.prefix, listener))).message).toMatch(/NOPERM.*channel/);

  await rig.redis.call('ACL', 'SETUSER', rig.prefix, 'allchannels');
  await subscriptions.listen(rig.prefix, listener);
  expect(listener.heard.all).toEqual(['subscribed']);
});

test('on Cluster, a subscription that is lost with its node is made again, with new credentials', async ({
  rig,
}) => {
  const { url, servers, stop } = await startCluster();
  rig.onClose(stop);
  const onEach = (...words: string[]) => Promise.all(servers.map((server) => command(server, ...words)));
  let password = 'first';
  await onEach('ACL', 'SETUSER', 'app', 'on', '>first', '~*', '&*', '+@all');
  const credentials = () => ({ username: 'app', password });
  const { subscriptions } = openConnections(rig, { redis: url, credentials });
  const listener = recordingListener();
  await subscriptions.listen('channel', listener);
  await listener.heard.next();

  password = 'second';
  await onEach('ACL', 'SETUSER', 'app', 'resetpass', '>second');
  await onEach('CLIENT', 'KILL', 'TYPE', 'pubsub');

  expect(await listener.heard.next()).toBe('subscribed');
  await onEach('PUBLISH', 'channel', 'a');
  expect(await listener.heard.next()).toBe('61');
});
