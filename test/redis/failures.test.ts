import { inspect } from 'node:util';
import { expect } from 'vitest';
import type { Client } from '../../src/redis/client.js';
import { isOutOfMemory } from '../../src/redis/failures.js';
import { runScript } from '../../src/redis/scripts.js';
import { failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import { extraRedis } from '../support/servers.js';
import { openConnections } from './connections.js';

const SECRET = 'a stored value';

test.for<[string, (client: Client) => Promise<unknown>, string, RegExp]>([
  [
    'an unknown command',
    (client) => client.call('NOPE', SECRET),
    'REDIS_UNAVAILABLE',
    /^Redis refused: ERR unknown/,
  ],
  ['a bug in a script', (client) => client.eval('return nil + 1', 0, SECRET), 'INTERNAL', /user_script.*bug/],
  ['a bug in JavaScript', async () => (undefined as never as Client).ping(), 'INTERNAL', /undefined.*bug/],
  ['one that throws at once', () => (undefined as never as Client).ping(), 'INTERNAL', /undefined.*bug/],
])(
  '%s is no outage, and keeps its cause without its arguments',
  async ([, command, code, message], { rig }) => {
    const failure = await failureOf(openConnections(rig).cache.run(command));

    expect(failure).toMatchObject({
      code,
      message: expect.stringMatching(message),
      cause: expect.any(Error),
    });
    expect(inspect(failure, { depth: null })).not.toContain(SECRET);
  },
);

test('a full Redis is told apart from other refusals', async ({ rig }) => {
  const { url, client } = await extraRedis(rig);
  const connections = openConnections(rig, { redis: url });
  await client.config('SET', 'maxmemory', 1);

  const full = await failureOf(connections.probe());
  expect(full.message).toMatch(/^Redis refused: OOM.*Raise its maxmemory/);
  const other = await failureOf(connections.cache.run((client) => client.call('NOPE')));
  expect([full, other].map(isOutOfMemory)).toEqual([true, false]);
});

test('a script that Redis has forgotten is sent again', async ({ rig }) => {
  const { url, client } = await extraRedis(rig);
  const { cache } = openConnections(rig, { redis: url });
  const probe = () => runScript(cache, 'probe', { keys: ['clé'], args: ['é', 1, Buffer.from([0xff])] });
  await probe();
  await client.script('FLUSH');

  expect(await Promise.all([probe(), probe()])).toEqual([1, 1]);
});
