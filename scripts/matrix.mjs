// Runs the tests on the newest Redis and Valkey. Arguments go to Vitest.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { CONDA_MANAGERS, createCondaPrefix } from './install-program.mjs';
import { findProgram, toolsDir } from './redis-binary.mjs';
import { run } from './run.mjs';

const MATRIX = ['redis-server', 'valkey-server'];

const manager = findProgram(CONDA_MANAGERS);
if (!manager) throw new Error('The matrix comes from conda-forge. Put micromamba, mamba or conda on PATH.');

const results = MATRIX.map((binary) => {
  // Not in .tools/bin/, where an ordinary run of the tests would find it.
  const prefix = join(toolsDir, 'matrix', binary);
  const path = join(prefix, 'bin', binary);
  if (!existsSync(path)) createCondaPrefix(manager, prefix, binary);
  const name = `${binary}: ${run(path, ['--version'], { stdio: 'pipe' }).trim()}`;
  console.error(`\n${name}`);
  try {
    run('node', ['node_modules/vitest/vitest.mjs', 'run', ...process.argv.slice(2)], {
      env: { FOREWARM_REDIS_SERVER: path },
    });
    return `passed  ${name}`;
  } catch {
    process.exitCode = 1;
    return `FAILED  ${name}`;
  }
});
console.log(results.join('\n'));
