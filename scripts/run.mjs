import { spawnSync } from 'node:child_process';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));

/**
 * Runs a program in the project's root, with its npm tools on PATH, and throws unless it succeeds.
 * Its output goes to stderr, which leaves stdout to whatever the user asked for.
 *
 * @param {string} program
 * @param {string[]} args
 * @param {import('node:child_process').SpawnSyncOptions} options
 * @returns {string} stdout, if `options.stdio` pipes it
 */
export function run(program, args, options = {}) {
  const PATH = [join(root, 'node_modules', '.bin'), process.env.PATH].join(delimiter);
  const { error, status, signal, stdout } = spawnSync(program, args, {
    cwd: root,
    stdio: ['inherit', 2, 2],
    ...options,
    env: { ...process.env, PATH, ...options.env },
  });
  if (status !== 0) {
    throw new Error(
      `\`${[program, ...args].join(' ')}\` failed: ${error?.message ?? signal ?? `exit ${status}`}`,
    );
  }
  return String(stdout ?? '');
}
