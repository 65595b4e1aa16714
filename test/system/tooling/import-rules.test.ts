import { expect, test } from 'vitest';
import { findViolations, type Sources } from '../../../scripts/import-rules.js';

test('accepts downward imports, types from bullmq and mentions in comments', () => {
  expect(
    findViolations({
      'index.ts': "export { read } from './reader/read.js';",
      'reader/read.ts': "import type { Queue } from 'bullmq';\n/** Pass process.env.REDIS_URL. */",
      'queue/ask.ts': "import { Queue } from 'bullmq';\nimport { get } from '../redis/get.js';",
      'cli/main.ts': "await import('../worker.js');\nprocess.exit(0);",
    }),
  ).toEqual([]);
});

test.each<[string, Sources]>([
  ['keys may not import redis', { 'keys/a.ts': "import {\n  a,\n  b,\n} from '../redis/b.js';" }],
  ['redis may not import queue', { 'redis/a.ts': "import type { B } from '../queue/b.js';" }],
  ['leases may not import origins', { 'leases/a.ts': "import '../origins/b.js';" }],
  ['reader may not import worker', { 'index.ts': "export { b } from './worker/b.js';" }],
  ['reader may not import admin', { 'reader/a.ts': "await import('../admin/b.js');" }],
  ['import cycle', { 'keys/a.ts': "import './b.js';", 'keys/b.ts': "import './a.js';" }],
  ['imports bullmq', { 'worker/a.ts': "import { Worker } from 'bullmq';" }],
  ['uses process.env', { 'redis/a.ts': 'const url = process.env.REDIS_URL;' }],
  ['uses process.once', { 'worker/a.ts': "process.once('SIGTERM', stop);" }],
  ["uses 'node:process'", { 'keys/a.ts': "import { env } from 'node:process';" }],
  [
    'loads node:http into readers',
    { 'index.ts': "import './keys/a.js';", 'keys/a.ts': "import 'node:http';" },
  ],
  ['belongs to no layer', { 'utils/a.ts': '' }],
])('reports: %s', (problem, sources) => {
  expect(findViolations(sources)).toContainEqual(expect.stringContaining(problem));
});
