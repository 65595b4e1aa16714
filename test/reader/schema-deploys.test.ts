import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect, vi } from 'vitest';
import { z } from 'zod';
import { fill } from '../support/entries.js';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';

const define = (shape, options = {}) =>
  defineKey('offer', { ttl: '1h', wait: '20s', value: z.object(shape), ...options });
const [cents, price] = [z.number(), z.string()];
const before = define({ cents });
const extended = define({ cents, price });
const replaced = define({ price });
const ROW = { cents: 500, price: '5.00' };

async function deploy(rig, key) {
  const load = vi.fn(() => ROW);
  return { load, worker: await rig.worker([defineHandler(key, { load })]) };
}

const calls = (...deployed) => deployed.map(({ load }) => load.mock.calls.length);

test('after a new field, one load serves old and new readers', async ({ rig }) => {
  await fill(rig, before, ROW);
  const [old, next] = [await deploy(rig, before), await deploy(rig, extended)];
  const reader = rig.reader();

  for (const _ of [1, 2]) {
    expect([await reader.get(extended), await reader.get(before)]).toEqual([ROW, { cents: 500 }]);
  }
  expect(calls(old, next)).toEqual([0, 1]);
});

test('after a change that suits neither side, each is served, and the newer entry stays', async ({ rig }) => {
  const [old, next] = [await deploy(rig, before), await deploy(rig, replaced)];
  const reader = rig.reader();

  for (const _ of [1, 2]) {
    expect([await reader.get(replaced), await reader.get(before)]).toEqual([
      { price: '5.00' },
      { cents: 500 },
    ]);
  }
  expect(calls(old, next)).toEqual([2, 1]);
});

test('a reader whose schema no worker has gets the cause, and does not load again and again', async ({
  rig,
}) => {
  const next = await deploy(rig, replaced);
  const reader = rig.reader();

  for (const _ of [1, 2, 3]) {
    expect(await failureOf(reader.get(before))).toMatchObject(coded('SCHEMA_MISMATCH', 'cents'));
  }
  expect(calls(next)).toEqual([1]);
});

test('after a rollback, the entries of the abandoned schema are replaced once', async ({ rig }) => {
  await fill(rig, replaced, ROW);
  const old = await deploy(rig, before);
  const reader = rig.reader();

  expect([await reader.get(before), await reader.get(before)]).toEqual([{ cents: 500 }, { cents: 500 }]);
  expect(calls(old)).toEqual([1]);
});

test("an old reader's refresh leaves an entry that new readers can read", async ({ rig }) => {
  await fill(rig, extended, ROW);
  await deploy(rig, before);
  await deploy(rig, extended);
  const reader = rig.reader();

  await reader.refresh(before);
  await rig.events.next((event) => event.type === 'load' && event.outcome === 'stored');

  expect(await reader.getEntry(extended)).toMatchObject({ value: ROW, waited: false });
});

test('what old code sets is a miss for new code, also in a local copy', async ({ rig }) => {
  const local = define({ cents, price }, { local: true });
  await deploy(rig, local);
  const reader = rig.reader();
  for (const _ of [1, 2, 3]) await reader.get(local);

  await rig.reader().set(before, {}, { cents: 1 });

  expect([await reader.get(local), await reader.get(local)]).toEqual([ROW, ROW]);
});

test('previous() and staleIfError give no value of another shape', async ({ rig }) => {
  await fill(rig, before, ROW);
  const patient = define({ cents, price }, { staleIfError: '1h' });
  const load = async (_, { previous }) => {
    throw new Error(`previous was ${await previous()}`);
  };
  await rig.worker([defineHandler(patient, { load })]);

  expect(await failureOf(rig.reader().get(patient))).toMatchObject(coded('LOAD_FAILED', 'was undefined'));
});

test('warm loads an entry that does not fit, and counts it as failed if no load does', async ({ rig }) => {
  await fill(rig, before, ROW);
  const next = await deploy(rig, replaced);
  const onFailure = vi.fn();

  expect(await rig.reader().warm(replaced, [{}])).toMatchObject({ loaded: 1, failed: 0 });
  expect(calls(next)).toEqual([1]);
  expect(await rig.reader().warm(before, [{}], { onFailure })).toMatchObject({ loaded: 0, failed: 1 });
  expect(onFailure).toHaveBeenCalledWith(expect.objectContaining({ code: 'SCHEMA_MISMATCH' }), 0);
});
