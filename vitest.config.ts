import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const src = fileURLToPath(new URL('src', import.meta.url));

/** These replace or reload modules, or weigh the heap. The others share processes, which spares each file its imports. */
const ISOLATED = [
  'test/{async-context,errors}.test.ts',
  'test/origins/dispatch/simulation.test.ts',
  'test/system/leaks.test.ts',
];
/** They mostly wait, so they begin first. */
const SLOW = [
  'test/admin/page.test.ts',
  'test/cli/shutdown.test.ts',
  'test/leases/stuck-processes.test.ts',
  'test/system/topologies/sentinel.test.ts',
  'test/worker/schedules/skewed-clocks.test.ts',
];
/** These check deadlines across many processes, so nothing else may starve their Redis servers. */
const HISTORIES = ['test/system/{history,chaos}/short-run.test.ts'];

export default defineConfig({
  resolve: {
    alias: [
      { find: /^forewarm$/, replacement: `${src}/index.ts` },
      { find: /^forewarm\/(worker|admin|testing)$/, replacement: `${src}/$1.ts` },
    ],
  },
  test: {
    // More than a small machine has cores: the suite mostly waits on timers and sockets.
    maxWorkers: 5,
    testTimeout: 30_000,
    hookTimeout: 30_000,
    expect: { poll: { timeout: 10_000 } },
    projects: [
      { extends: true, test: { name: 'isolated', include: [...ISOLATED, ...SLOW] } },
      {
        extends: true,
        test: {
          name: 'shared',
          include: ['test/**/*.test.ts'],
          exclude: [...ISOLATED, ...SLOW, ...HISTORIES],
          isolate: false,
          typecheck: { enabled: true, include: ['test/**/*.test-d.ts'], tsconfig: 'tsconfig.test.json' },
        },
      },
      {
        extends: true,
        test: { name: 'histories', include: HISTORIES, maxWorkers: 1, sequence: { groupOrder: 1 } },
      },
    ],
  },
});
