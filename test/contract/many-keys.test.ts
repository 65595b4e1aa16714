import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect, vi } from 'vitest';
import { coded, failureOf } from '../support/failure.js';
import { contract } from './contract.js';

const film = defineKey('film:{id}', { ttl: '10m', wait: '20s' });
const ids = (...list: string[]) => list.map((id) => ({ id }));

function origin({ id }: { id: string }): string | undefined {
  if (id === 'broken') throw new Error('a bad row');
  return id === 'absent' ? undefined : id;
}

contract((test) => {
  test('getMany keeps the order of hits, misses and repeats, and loads each key once', async ({ cache }) => {
    const load = vi.fn(origin);
    const reader = await cache.open(defineHandler(film, { load }));
    const names = Array.from({ length: 300 }, (_, n) => `${n % 200}`);
    await reader.getMany(film, ids('7', '150'));

    expect(await reader.getMany(film, ids('absent', ...names))).toEqual([undefined, ...names]);
    expect(await reader.getMany(film, [])).toEqual([]);
    expect(load).toHaveBeenCalledTimes(201);
  });

  test('getMany fails as a whole, where getEntries reports each key', async ({ cache }) => {
    const reader = await cache.open(defineHandler(film, { load: origin }));
    const bad = {} as { id: string };

    expect(await failureOf(reader.getMany(film, ids('a', 'broken')))).toMatchObject(
      coded('LOAD_FAILED', 'a bad row'),
    );
    expect(await failureOf(reader.getMany(film, [{ id: 'a' }, bad]))).toMatchObject(coded('INVALID_PARAMS'));
    expect(await reader.getEntries(film, [bad, ...ids('a', 'broken', 'absent')])).toMatchObject([
      { status: 'error', error: coded('INVALID_PARAMS') },
      { status: 'fresh', value: 'a' },
      { status: 'error', error: coded('LOAD_FAILED') },
      { status: 'absent' },
    ]);
  });
});
