import { mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findProgram, toolsBinDir, toolsDir } from './redis-binary.mjs';
import { run } from './run.mjs';

const launcher = join(toolsBinDir, 'redis-server');

const UNPACKED_LAUNCHER = `#!/bin/sh
root="\${0%/*}/../debian"
libs=
for dir in "$root"/lib/*-linux-* "$root"/usr/lib/*-linux-*; do libs="$dir\${libs:+:$libs}"; done
LD_LIBRARY_PATH="$libs" exec "$root/usr/bin/redis-server" "$@"
`;

/** @type {import('node:child_process').SpawnSyncOptions} */
const capture = { stdio: ['ignore', 'pipe', 2] };

const sources = [
  { name: "the system's apt packages, unpacked into .tools/", programs: ['apt-get'], install: fromApt },
  { name: 'conda-forge, into .tools/', programs: ['micromamba', 'mamba', 'conda'], install: fromConda },
  { name: 'Homebrew (no service is started)', programs: ['brew'], install: fromHomebrew },
];

/**
 * Provides `.tools/bin/redis-server` from the first package source that works. Needs no root.
 *
 * @param {(message: string) => void} say
 */
export function installRedis(say) {
  mkdirSync(toolsBinDir, { recursive: true });
  for (const { name, programs, install } of sources) {
    const program = findProgram(programs);
    if (!program) continue;
    say(`no redis-server or valkey-server on PATH; getting one from ${name}`);
    try {
      rmSync(launcher, { force: true });
      install(program);
      say(`using ${run(launcher, ['--version'], capture).trim()}`);
      return;
    } catch (error) {
      rmSync(launcher, { force: true });
      say(error instanceof Error ? error.message : String(error));
    }
  }
  throw new Error(
    'could not get Redis from apt, conda-forge or Homebrew. Install Redis 7 or Valkey and put it on PATH, ' +
      'or set FOREWARM_REDIS_SERVER to its binary.',
  );
}

/** @param {string} aptGet */
function fromApt(aptGet) {
  const state = join(toolsDir, 'apt');
  const unpacked = join(toolsDir, 'debian');
  const debs = join(state, 'debs');
  for (const dir of [state, unpacked]) rmSync(dir, { recursive: true, force: true });
  for (const dir of ['lists/partial', 'debs']) mkdirSync(join(state, dir), { recursive: true });

  // Private package lists: the system's may be empty or stale, and only root can update them.
  const options = [`Dir::State::Lists=${state}/lists`, `Dir::Cache=${state}`, 'APT::Sandbox::User=root'];
  const flags = ['-qq', ...options.flatMap((option) => ['-o', option])];
  run(aptGet, [...flags, 'update']);
  const plan = run(
    aptGet,
    [...flags, '--simulate', '--no-install-recommends', 'install', 'redis-server'],
    capture,
  );
  const missingLibraries = plan.match(/(?<=^Inst )lib\S+/gm) ?? [];
  run(aptGet, [...flags, 'download', 'redis-server', 'redis-tools', ...missingLibraries], { cwd: debs });
  for (const deb of readdirSync(debs)) run('dpkg-deb', ['--extract', join(debs, deb), unpacked]);
  rmSync(state, { recursive: true });

  writeFileSync(launcher, UNPACKED_LAUNCHER, { mode: 0o755 });
}

/** @param {string} conda */
function fromConda(conda) {
  const prefix = join(toolsDir, 'conda');
  rmSync(prefix, { recursive: true, force: true });
  run(conda, ['create', '-qy', '-p', prefix, '--override-channels', '-c', 'conda-forge', 'redis-server']);
  symlinkSync('../conda/bin/redis-server', launcher);
}

/** @param {string} brew */
function fromHomebrew(brew) {
  run(brew, ['install', 'redis']);
  symlinkSync(join(run(brew, ['--prefix', 'redis'], capture).trim(), 'bin', 'redis-server'), launcher);
}
