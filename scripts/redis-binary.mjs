import { accessSync, constants } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const toolsDir = fileURLToPath(new URL('../.tools', import.meta.url));
export const toolsBinDir = join(toolsDir, 'bin');

const pathDirs = (process.env.PATH ?? '').split(delimiter).filter(Boolean);

/** @param {string} file */
function isExecutable(file) {
  try {
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/**
 * @param {string[]} names in order of preference
 * @param {string[]} dirs
 * @returns {string | undefined}
 */
export function findProgram(names, dirs = pathDirs) {
  return names.flatMap((name) => dirs.map((dir) => join(dir, name))).find(isExecutable);
}

/** @returns {string | undefined} */
export function findRedisBinary() {
  const names = ['redis-server', 'valkey-server'];
  return process.env.FOREWARM_REDIS_SERVER || findProgram(names) || findProgram(names, [toolsBinDir]);
}
