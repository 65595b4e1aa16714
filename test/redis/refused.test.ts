import { defineKey } from 'forewarm';
import { expect } from 'vitest';
import { failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';

const film = defineKey('film', { ttl: '10m' });

test('a database that does not exist is an error, and database 0 is left alone', async ({ rig }) => {
  const before = await rig.keys();
  const reader = rig.reader({ redis: `${rig.connection.redis}/99` });

  for (const call of [() => reader.set(film, {}, 'x'), () => reader.get(film)]) {
    expect((await failureOf(call())).message).toMatch(/DB index is out of range\. Check the database number/);
  }
  await reader.close();
  expect(await rig.keys()).toEqual(before);
});

test('a wrong password is named as the cause', async ({ rig }) => {
  const reader = rig.reader({ redis: rig.connection.redis.replace(rig.password, 'wrong') });

  expect((await failureOf(reader.get(film))).message).toMatch(/WRONGPASS[^.]*\. Check the user name/);
});

test.for(['-mget', '-zrange'])('a user with %s is told of the ACL rule', async (rule, { rig }) => {
  await rig.redis.call('ACL', 'SETUSER', rig.prefix, rule);

  expect((await failureOf(rig.reader().get(film))).message).toContain('the ACL rule');
});
