import { defineKey } from 'forewarm';
import type { Rig } from '../support/rig.js';
import { type CliOptions, forewarm } from './cli-process.js';
import { projectWith } from './project.js';

export const item = defineKey('item:{id}', { ttl: '10m', wait: '20s', tags: () => ['items'] });
export const note = defineKey('note:{title}', { ttl: '10m', wait: '20s' });

const ENTRY = `
  import { defineKey } from 'forewarm';
  import { defineHandler, defineWorker } from 'forewarm/worker';
  const keys = [defineKey('item:{id}', { ttl: '10m', wait: '20s' }), defineKey('note:{title}', { ttl: '10m', wait: '1s' })];
  export default defineWorker({
    handlers: keys.map((key) => defineHandler(key, { load: () => null })),
    prefix: 'beaten-by-the-environment',
    setup: () => process.exit(9),
  });
`;

/** Runs `forewarm` against the rig, in a project whose entry has these two keys. */
export function operatorOf({ connection }: Rig, files: Record<string, string> = { 'jobs/index.js': ENTRY }) {
  const cwd = projectWith(files);
  const env = { REDIS_URL: connection.redis, FOREWARM_PREFIX: connection.prefix };
  const run = (args: string[], options: CliOptions = {}) => forewarm(args, { cwd, env, ...options }).exit;
  const json = async (...args: string[]) => JSON.parse((await run([...args, '--json'])).stdout);
  return { cwd, env, run, json };
}
