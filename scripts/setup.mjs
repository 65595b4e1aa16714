// Makes a fresh clone ready to run. It runs before `npm ci`, so it can use nothing but Node.js.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { installProgram } from './install-program.mjs';
import { CHROMIUM, findChromium, findTool, OPENSSL, PROMTOOL, REDIS } from './programs.mjs';
import { findRedisBinary } from './redis-binary.mjs';
import { root, run } from './run.mjs';

/** @param {string} message */
function say(message) {
  console.error(`setup: ${message}`);
}

/**
 * @param {string} lockfile
 * @returns {Record<string, { version: string, optional?: boolean }>}
 */
function packagesIn(lockfile) {
  const path = join(root, lockfile);
  return existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')).packages : {};
}

function dependenciesAreCurrent() {
  const installed = packagesIn('node_modules/.package-lock.json');
  return Object.entries(packagesIn('package-lock.json')).every(
    ([path, { version, optional }]) => path === '' || optional || installed[path]?.version === version,
  );
}

try {
  if (!dependenciesAreCurrent()) {
    say('installing the npm dependencies');
    run('npm', ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error']);
  }
  if (!findRedisBinary()) installProgram(REDIS, say);
  if (process.argv.includes('--tests')) {
    for (const tool of [PROMTOOL, OPENSSL]) if (!findTool(tool)) installProgram(tool, say);
    if (!findChromium()) installProgram(CHROMIUM, say);
  }
  say('building');
  await import('./build.mjs');
} catch (error) {
  say(error instanceof Error ? error.message : String(error));
  process.exitCode = 1;
}
