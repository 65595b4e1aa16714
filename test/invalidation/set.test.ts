import { defineKey } from 'forewarm';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { test } from '../support/fixture.js';

test.for(['set', 'invalidate'] as const)(
  "a set that is held up does not undo another reader's later %s",
  async (call, { rig }) => {
    const ranking = defineKey('ranking', { ttl: '10m', wait: '20s' });
    const proxy = await rig.proxy();
    const [slow, quick] = [rig.reader({ redis: proxy.url, redisTimeout: '20s' }), rig.reader()];
    await slow.invalidateAll(ranking);
    await slow.getEntry(ranking, undefined, { wait: 0 });
    const release = proxy.hold();
    const late = slow.set(ranking, undefined, 'old');
    await eventually(async () => expect(await rig.keys('*:x')).toHaveLength(1));

    await (call === 'set' ? quick.set(ranking, undefined, 'new') : quick.invalidate(ranking));
    release();
    await late;

    expect(await quick.getEntry(ranking, undefined, { wait: 0 })).toMatchObject({ status: 'miss' });
  },
);
