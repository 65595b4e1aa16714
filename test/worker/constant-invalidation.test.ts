import { setTimeout as sleep } from 'node:timers/promises';
import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { test } from '../support/fixture.js';
import { gate } from '../support/gate.js';
import { readUntil } from '../support/traffic.js';

test.for(['invalidate', 'invalidateTag'] as const)(
  '%s every 5 ms, with a load of 40 ms, starves no reader and overlaps no loads',
  async (call, { rig }) => {
    const score = defineKey('score', { ttl: '10m', wait: '20s', tags: () => ['scores'] });
    const [writer, reader] = [rig.reader(), rig.reader()];
    const invalidate = () =>
      call === 'invalidate' ? writer.invalidate(score) : writer.invalidateTag('scores');
    const tenLoads = gate();
    let [origin, invalidated, loads, running, mostRunning] = [0, 0, 0, 0, 0];
    const handler = defineHandler(score, {
      async load() {
        const value = origin;
        mostRunning = Math.max(mostRunning, ++running);
        // However busy the machine is, no load escapes.
        await Promise.all([sleep(40), invalidate()]);
        running--;
        if (++loads === 10) tenLoads.open();
        return value;
      },
    });
    await Promise.all([rig.worker([handler]), rig.worker([handler])]);

    const reading = readUntil(tenLoads.opened, async () => {
      const least = invalidated;
      expect(await reader.get(score)).toBeGreaterThanOrEqual(least);
    });
    const writes = await readUntil(reading, async () => {
      const written = ++origin;
      await invalidate();
      invalidated = Math.max(invalidated, written);
    });

    expect([...(await reading), ...writes].filter(({ status }) => status === 'rejected')).toEqual([]);
    expect(mostRunning).toBe(1);
    expect(rig.events.all.filter((event) => event.type === 'load' && event.outcome !== 'discarded')).toEqual(
      [],
    );
  },
);
