import { inspect } from 'node:util';
import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { pino } from 'pino';
import { expect } from 'vitest';
import { failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import { onlyQueue, untilUnfinished } from '../support/queues.js';

const account = defineKey('account:{id}', { ttl: '10m', wait: '20s' });

function capturedLog() {
  const lines: string[] = [];
  return { lines, logger: pino({ level: 'trace' }, { write: (line) => void lines.push(line) }) };
}

test("logs and jobs name the key, and hold neither values nor an origin's credentials", async ({ rig }) => {
  const { lines, logger } = capturedLog();
  const handler = defineHandler(account, {
    load({ id }, ctx) {
      ctx.log.info('querying');
      if (id === 'down') throw new Error('cannot reach postgres://shop:hunter2@db/shop');
      return { card: 'hunter2', extra: id === 'unstorable' ? () => {} : undefined };
    },
  });
  const queue = onlyQueue(await rig.worker([handler], { logger }));

  const reader = rig.reader({ logger });
  const all = [{ id: 'fine' }, { id: 'down' }, { id: 'unstorable' }];
  await reader.getEntries(account, all);
  await Promise.all(all.map((params) => reader.refresh(account, params)));
  await untilUnfinished(queue, 0);

  expect(lines).toContainEqual(expect.stringMatching(/account:fine.*querying/));
  for (const text of [lines.join(), JSON.stringify(await queue.getJobs())]) {
    expect(text).toContain('cannot reach');
    expect(text).not.toContain('hunter2');
  }
});

test('a refused Redis password appears in no log, event or error', async ({ rig }) => {
  const { lines, logger } = capturedLog();
  const redis = rig.connection.redis.replace(rig.password, 'hunter2');

  const error = await failureOf(rig.reader({ redis, logger }).get(account, { id: 'a' }));

  expect(error.code).toBe('REDIS_UNAVAILABLE');
  expect(lines.join()).toContain('WRONGPASS');
  expect(inspect([lines, rig.events.all, error], { depth: null })).not.toContain('hunter2');
});
