import { AsyncLocalStorage } from 'node:async_hooks';
import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { pino } from 'pino';
import { expect } from 'vitest';
import { test } from '../support/fixture.js';

const key = defineKey('product:{id}', { ttl: '1h', local: '1m' });
const handler = defineHandler(key, { load: () => 'a chair' });

test('a miss and a local hit tell their whole story', async ({ rig }) => {
  await rig.worker([handler]);
  const reader = rig.reader();
  await reader.get(key, { id: '1' });
  await reader.get(key, { id: '1' });
  await rig.events.next(({ type }) => type === 'load');
  const about = { pattern: 'product:{id}', key: 'product:1' };
  expect(rig.events.all).toEqual(
    expect.arrayContaining(
      [
        { type: 'ask', reason: 'miss' },
        { type: 'load-started', reason: 'miss' },
        { type: 'load', outcome: 'stored', loadMs: expect.any(Number) },
        { type: 'read', status: 'fresh', waited: true },
        { type: 'read', status: 'fresh', waited: false },
      ].map((event) => expect.objectContaining({ ...about, ...event })),
    ),
  );
});

test("a listener never runs in a request's async context", async ({ rig }) => {
  const request = new AsyncLocalStorage();
  const seen = [];
  const onEvent = ({ type }) => seen.push({ type, request: request.getStore() });
  await request.run('start-up', () => rig.worker([handler], { onEvent }));
  const reader = rig.reader({ onEvent });
  await Promise.all(['1', '2', '3'].map((id) => request.run(id, () => reader.get(key, { id }))));
  expect(seen.filter(({ type }) => type === 'read')).toHaveLength(3);
  expect(seen.filter(({ request }) => request !== undefined)).toEqual([]);
});

const LISTENERS = {
  throws(): never {
    throw new Error('a broken listener');
  },
  rejects: () => Promise.reject(new Error('a broken listener')),
};

test.for(['throws', 'rejects'] as const)(
  'a listener that %s is logged once, and is harmless',
  async (how, { rig }) => {
    const lines: string[] = [];
    const logger = pino({}, { write: (line) => lines.push(line) });
    await rig.worker([handler], { onEvent: LISTENERS[how] });
    const reader = rig.reader({ onEvent: LISTENERS[how], logger });
    expect(await reader.getMany(key, [{ id: '1' }, { id: '2' }])).toEqual(['a chair', 'a chair']);
    expect(lines).toEqual([expect.stringContaining('a broken listener')]);
  },
);
