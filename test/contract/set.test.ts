import { defineKey } from 'forewarm';
import { expect } from 'vitest';
import { z } from 'zod';
import { coded, failureOf } from '../support/failure.js';
import { heldHandler } from '../support/held-handler.js';
import { contract } from './contract.js';

const film = defineKey('film', {
  ttl: '10m',
  wait: '20s',
  value: z.object({ title: z.string().trim() }),
  tags: (_params, { title }) => [title],
});

contract((test) => {
  test("set stores the schema's output, under the value's tags", async ({ cache }) => {
    const reader = await cache.open();
    await reader.set(film, undefined, { title: ' Ran ' });
    await reader.invalidateTag('Ikiru');
    expect(await reader.get(film)).toEqual({ title: 'Ran' });

    await reader.invalidateTag('Ran');
    expect(await reader.getEntry(film, undefined, { wait: 0 })).toMatchObject({ status: 'miss' });
  });

  test.for([null, undefined])(
    'set of %s stores "absent", which any tag invalidates',
    async (nothing, { cache }) => {
      const reader = await cache.open();
      await reader.set(film, undefined, { title: 'Ran' });
      await reader.set(film, undefined, nothing);
      expect(await reader.getEntry(film)).toMatchObject({ status: 'absent' });

      await reader.invalidateTag('Ikiru');
      expect(await reader.getEntry(film, undefined, { wait: 0 })).toMatchObject({ status: 'miss' });
    },
  );

  test('an invalid value is refused, and changes nothing', async ({ cache }) => {
    const reader = await cache.open();
    await reader.set(film, undefined, { title: 'Ran' });
    expect(await failureOf(reader.set(film, undefined, { title: 5 as never }))).toMatchObject(
      coded('INVALID_VALUE', 'title'),
    );
    expect(await reader.get(film)).toEqual({ title: 'Ran' });
  });

  test('set answers those who wait, and wins over the running load', async ({ cache }) => {
    const { handler, loads } = heldHandler(film);
    const reader = await cache.open(handler);
    const waiting = reader.get(film);
    const load = await loads.next();

    await reader.set(film, undefined, { title: 'set' });
    expect(await waiting).toEqual({ title: 'set' });
    load.resolve({ title: 'loaded' });
    // A refresh begins only once that load has ended.
    await reader.refresh(film);
    await loads.next();

    expect(await reader.get(film)).toEqual({ title: 'set' });
  });

  test("of one reader's overlapping sets, the last one wins", async ({ cache }) => {
    const reader = await cache.open();
    await Promise.all(['a', 'b', 'c'].map((title) => reader.set(film, undefined, { title })));
    expect(await reader.get(film)).toEqual({ title: 'c' });
  });
});
