import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import { heldHandler } from '../support/held-handler.js';
import { leases } from '../support/leases.js';
import { onlyQueue, untilUnfinished } from '../support/queues.js';

const film = defineKey('film:{id}', { ttl: '10m', wait: '20s' });

const throwing = (thrown: unknown) => () => {
  throw thrown;
};

const misbehaviours: Record<string, () => unknown> = {
  'throws synchronously': throwing(new Error('boom')),
  'throws a string': throwing('boom'),
  'throws undefined': throwing(undefined),
  'throws a symbol': throwing(Symbol('boom')),
  'throws an object that cannot be printed': throwing(Object.create(null)),
  'throws an error whose message is not a string': throwing(
    Object.assign(new Error(), { message: { a: 1n } }),
  ),
  'rejects with null': () => Promise.reject(null),
  'returns a function': () => () => {},
  'returns an object whose getter throws': () =>
    Object.defineProperty({}, 'a', { enumerable: true, get: throwing('boom') }),
  'never settles': () => new Promise(() => {}),
};

test.for(Object.entries(misbehaviours))(
  'a handler that %s frees its lease and its slot',
  async ([, misbehave], { rig }) => {
    let broken = true;
    const handler = defineHandler(film, {
      timeout: '200ms',
      // A reader may ask twice. Without a backoff, the second job's lease would pass for the first one's.
      backoff: { min: '1m' },
      load: ({ id }) => (broken ? misbehave() : id),
    });
    await rig.worker([handler], { concurrency: 1 });
    const reader = rig.reader();

    const error = await failureOf(reader.get(film, { id: 'a' }));
    expect(error.code).toMatch(/^(LOAD_FAILED|INVALID_VALUE)$/);
    expect(await leases(rig)).toEqual([]);

    broken = false;
    expect(await reader.get(film, { id: 'b' })).toBe('b');
    await reader.refresh(film, { id: 'a' });
    expect(await reader.get(film, { id: 'a' })).toBe('a');
  },
);

test.for(['resolve', 'reject'] as const)(
  'a late %s after the timeout changes nothing',
  async (settle, { rig }) => {
    const { handler, loads } = heldHandler(film, { timeout: '100ms', backoff: { max: '1ms' } });
    const impatient = await rig.worker([handler]);
    const reader = rig.reader();
    await failureOf(reader.get(film, { id: 'a' }));
    const late = await loads.next();
    expect(late.ctx.signal.aborted).toBe(true);

    late[settle]('late');
    await untilUnfinished(onlyQueue(impatient), 0);
    await impatient.stop();

    await rig.worker([defineHandler(film, { load: () => 'on time' })]);
    await expect.poll(() => reader.get(film, { id: 'a' }), { timeout: 10_000 }).toBe('on time');
  },
);
