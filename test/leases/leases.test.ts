import { expect } from 'vitest';
import { Inspection } from '../../src/admin/inspection.js';
import { ForewarmError } from '../../src/errors.js';
import { isQuarantine, type LeaseRef, Leases } from '../../src/leases/leases.js';
import { Tokens } from '../../src/leases/tokens.js';
import { stateKey } from '../../src/redis/names.js';
import { test } from '../support/fixture.js';
import type { Rig } from '../support/rig.js';
import { openStores } from '../support/stores.js';

async function leased(rig: Rig) {
  const { connections, names } = openStores(rig);
  const [leases, tokens] = [new Leases(connections.cache), new Tokens()];
  const entryKey = names.entry('film', 1, 'film');
  const want = () => ({
    entryKey,
    token: tokens.next(0),
    seen: 0,
    evenIfFresh: false,
    readers: false as const,
  });
  const first = want();
  const [claim] = await leases.claim([first]);
  const commit = (lease: LeaseRef, text: string) =>
    leases.commit({
      lease,
      pending: { entry: Buffer.from(text.padStart(20)), keepMs: 60_000 },
      storeBy: undefined,
      superseded: false,
    });
  /** Lets the lease lapse, as when its worker dies, and claims the key again. */
  async function takeOver() {
    await rig.redis.hset(stateKey(entryKey), 'until', 0);
    const lease = want();
    return { lease, reply: (await leases.claim([lease]))[0] };
  }
  const inspect = () => new Inspection(connections.cache, names).inspect(entryKey);
  return { leases, want, first, claim, commit, takeOver, inspect };
}

test('a lease is shown, keeps others out, and is granted again to a repeat of its claim', async ({ rig }) => {
  const { leases, want, first, claim, inspect } = await leased(rig);

  expect(claim).toMatchObject({ now: Number((await inspect()).leasedUntil) - 5000 });
  expect(await leases.claim([want(), first])).toMatchObject(['busy', { takenOver: false }]);
  await leases.release(first);
});

test('once it has lapsed it is taken over, and its holder cannot commit', async ({ rig }) => {
  const { first, commit, takeOver } = await leased(rig);

  const { lease, reply } = await takeOver();
  const ends = await Promise.all([commit(lease, 'new'), commit(first, 'old')]);

  expect(reply).toMatchObject({ takenOver: true, deaths: 1 });
  expect(ends).toMatchObject([{ outcome: 'stored' }, { outcome: 'lost' }]);
  expect(await rig.redis.get(first.entryKey)).toMatch(/new$/);
});

test('another token cannot commit under it', async ({ rig }) => {
  const { want, first, commit } = await leased(rig);

  const ends = await Promise.all([commit(want(), 'old'), commit(first, 'new')]);

  expect(ends).toMatchObject([{ outcome: 'lost' }, { outcome: 'stored' }]);
  expect(await rig.redis.get(first.entryKey)).toMatch(/new$/);
});

test('it ends with a failure whose text is cut inside a character', async ({ rig }) => {
  const { leases, first, inspect } = await leased(rig);
  const error = new ForewarmError('LOAD_FAILED', '\0 🎬'.slice(0, -1));

  await leases.fail(first, { error, backoff: { min: 1, max: 1 }, tagsInvalidated: false });

  expect(await inspect()).toMatchObject({ leasedUntil: undefined, error: 'LOAD_FAILED \0 \ufffd' });
});

test('a key is quarantined only for a death while it was loaded alone', async ({ rig }) => {
  const { leases, want, commit, takeOver, inspect } = await leased(rig);
  await takeOver();
  await takeOver();
  const { lease, reply } = await takeOver();
  expect(reply).toMatchObject({ deaths: 3 });

  await leases.renew(lease, true);

  expect((await takeOver()).reply).toMatchObject({ code: 'LOAD_FAILED' });
  expect(isQuarantine((await inspect()).error)).toBe(true);
  expect(await leases.claim([want()])).toEqual(['backoff']);
  expect(await commit(lease, 'it was only blocked')).toMatchObject({ outcome: 'stored' });
});

test('a holder that was alive after all lengthens the lease that took over, and clears the death', async ({
  rig,
}) => {
  const { leases, first, takeOver, inspect } = await leased(rig);
  const { lease } = await takeOver();

  await leases.extendTakeover(first, 15_000);
  await leases.renew(lease);

  const { leasedUntil = 0, now } = await inspect();
  expect(leasedUntil - now).toBeGreaterThan(5000);
  const next = await takeOver();
  expect(next.reply).toMatchObject({ deaths: 1 });
  await leases.release(next.lease);
});
