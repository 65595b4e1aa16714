// A lease that nobody has waited for or renewed yet is stored in a shorter form.
import { expect } from 'vitest';
import { Inspection } from '../../src/admin/inspection.js';
import { ForewarmError } from '../../src/errors.js';
import { Leases } from '../../src/leases/leases.js';
import { Tokens } from '../../src/leases/tokens.js';
import { stateKey } from '../../src/redis/names.js';
import { test } from '../support/fixture.js';
import type { Rig } from '../support/rig.js';
import { openStores } from '../support/stores.js';

async function leased(rig: Rig) {
  const { queues, names } = openStores(rig);
  const [leases, tokens] = [new Leases(queues.connection), new Tokens()];
  const entryKey = names.entry('film', 1, 'film');
  const want = () => ({ entryKey, token: tokens.next(0), seen: 0, onlyIfWanted: false });
  const first = want();
  const [claim] = await leases.claim([first]);
  expect(await rig.redis.type(stateKey(entryKey))).toBe('string');
  const inspect = () => new Inspection(queues.connection, names).inspect(entryKey);
  return { leases, want, first, claim, inspect };
}

const commitOf = (lease: { entryKey: string; token: string }, text: string) => ({
  lease,
  draft: { entry: Buffer.from(text.padStart(20)), keepMs: 60_000 },
  storeBy: undefined,
});

test('it is shown, keeps others out, and is granted again to a repeat of its claim', async ({ rig }) => {
  const { leases, want, first, claim, inspect } = await leased(rig);

  const lasts = Number((await inspect()).leasedUntil) - Number(claim?.now);
  expect(Math.round(lasts / 1000)).toBe(5);
  expect(await leases.claim([want(), first])).toMatchObject([{ verdict: 'busy' }, { verdict: 'granted' }]);
  await leases.release(first);
});

test('once it has lapsed it is taken over, and its holder cannot commit', async ({ rig }) => {
  const { leases, want, first } = await leased(rig);
  await rig.redis.pexpire(stateKey(first.entryKey), 54_000);
  const second = want();

  expect(await leases.claim([second])).toMatchObject([{ verdict: 'granted', takenOver: true }]);
  const endings = await leases.commit([commitOf(second, 'new'), commitOf(first, 'old')]);

  expect(endings).toMatchObject([{ outcome: 'stored' }, { outcome: 'lost' }]);
  expect(await rig.redis.get(first.entryKey)).toMatch(/new$/);
});

test('another token cannot commit under it', async ({ rig }) => {
  const { leases, want, first } = await leased(rig);

  const endings = await leases.commit([commitOf(want(), 'old'), commitOf(first, 'new')]);

  expect(endings).toMatchObject([{ outcome: 'lost' }, { outcome: 'stored' }]);
  expect(await rig.redis.get(first.entryKey)).toMatch(/new$/);
});

test('it ends with a failure whose text is cut inside a character', async ({ rig }) => {
  const { leases, first, inspect } = await leased(rig);

  await leases.fail(first, new ForewarmError('LOAD_FAILED', '\0 🎬'.slice(0, -1)), { min: 1, max: 1 });

  expect(await inspect()).toMatchObject({ leasedUntil: undefined, error: 'LOAD_FAILED \0 \ufffd' });
});
