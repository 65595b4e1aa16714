import { expect, vi } from 'vitest';
import { leases } from './leases.js';
import type { Rig } from './rig.js';

const SETTLE_MS = 3_000;

/** What must hold once a test's readers and workers are closed. */
export function expectNothingLeft(rig: Rig): Promise<void> {
  return vi.waitFor(
    async () => {
      const clients = String(await rig.redis.client('LIST')).split('\n');
      const connections = clients.filter((client) => client.includes(` user=${rig.prefix}`));
      expect(connections, 'open connections').toEqual([]);
      expect(await leases(rig), 'live leases').toEqual([]);
    },
    { timeout: SETTLE_MS, interval: 10 },
  );
}

/** Fails the test that was running when a rejection went unhandled or Node.js printed a warning. */
export async function withoutProcessFaults(run: () => Promise<void>): Promise<void> {
  const faults: unknown[] = [];
  const record = (reason: unknown) => faults.push(reason);
  process.on('unhandledRejection', record).on('warning', record);
  try {
    await run();
    await new Promise(setImmediate);
  } finally {
    process.off('unhandledRejection', record).off('warning', record);
  }
  expect(faults, 'unhandled rejections and warnings').toEqual([]);
}
