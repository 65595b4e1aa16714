// Runs the tests on the newest Redis, Valkey and Node.js, and on an LTS of Node.js. Arguments go to Vitest.
import { existsSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { CONDA_MANAGERS, createCondaPrefix } from './install-program.mjs';
import { findProgram, toolsDir } from './redis-binary.mjs';
import { run } from './run.mjs';

/** @param {string} binary */
const onServer = (binary) => ({ FOREWARM_REDIS_SERVER: binary });
/** @param {string} binary */
const onNode = (binary) => ({ PATH: [dirname(binary), process.env.PATH].join(delimiter) });

const MATRIX = [
  { binary: 'redis-server', conda: 'redis-server', envFor: onServer },
  { binary: 'valkey-server', conda: 'valkey-server', envFor: onServer },
  { binary: 'node', conda: 'nodejs=24', envFor: onNode },
  { binary: 'node', conda: 'nodejs', envFor: onNode },
];

const manager = findProgram(CONDA_MANAGERS);
if (!manager) throw new Error('The matrix comes from conda-forge. Put micromamba, mamba or conda on PATH.');

const results = MATRIX.map(({ binary, conda, envFor }) => {
  // Not in .tools/bin/, where an ordinary run of the tests would find it.
  const prefix = join(toolsDir, 'matrix', conda.replace('=', '-'));
  const path = join(prefix, 'bin', binary);
  if (!existsSync(path)) createCondaPrefix(manager, prefix, conda);
  const name = `${binary}: ${run(path, ['--version'], { stdio: 'pipe' }).trim()}`;
  console.error(`\n${name}`);
  try {
    run('node', ['node_modules/vitest/vitest.mjs', 'run', ...process.argv.slice(2)], { env: envFor(path) });
    return `passed  ${name}`;
  } catch {
    process.exitCode = 1;
    return `FAILED  ${name}`;
  }
});
console.log(results.join('\n'));
