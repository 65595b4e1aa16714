import { test as base } from 'vitest';
import { startRedis } from '../../scripts/redis-server.js';
import { withoutProcessFaults } from './invariants.js';
import { Rig } from './rig.js';

type Use<T> = (value: T) => Promise<void>;

async function useServer(use: Use<number>): Promise<void> {
  const server = await startRedis();
  try {
    await use(server.port);
  } finally {
    await server.stop();
  }
}

function useRig(port: number, use: Use<Rig>): Promise<void> {
  return withoutProcessFaults(async () => {
    const rig = await Rig.open(port);
    await use(rig);
    await rig.close();
  });
}

/**
 * `rig` is a prefix on a Redis that the file's tests share. `soloRig` has a server to itself, for a
 * test that flushes or reconfigures it, or reads its statistics.
 */
export const test = base.extend<{ filePort: number; rig: Rig; soloRig: Rig }>({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
  filePort: [({}, use) => useServer(use), { scope: 'file' }],
  rig: ({ filePort }, use) => useRig(filePort, use),
  // biome-ignore lint/correctness/noEmptyPattern: as above
  soloRig: ({}, use) => useServer((port) => useRig(port, use)),
});
