import { mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findProgram, toolsBinDir, toolsDir } from './redis-binary.mjs';
import { run } from './run.mjs';

/** @typedef {import('./programs.mjs').Program} Program */

/** @param {Program} program */
const unpackedLauncher = ({ binary, unpacked = `"$root/usr/bin/${binary}"` }) => `#!/bin/sh
root="\${0%/*}/../debian/${binary}"
libs=
for dir in "$root"/lib/*-linux-* "$root"/usr/lib/*-linux-* "$root"/usr/lib/*-linux-*/pulseaudio; do libs="$dir\${libs:+:$libs}"; done
LD_LIBRARY_PATH="$libs" exec ${unpacked} "$@"
`;

/** @type {import('node:child_process').SpawnSyncOptions} */
const capture = { stdio: ['ignore', 'pipe', 2] };

export const CONDA_MANAGERS = ['micromamba', 'mamba', 'conda'];

const sources = [
  {
    key: 'apt',
    name: "the system's apt packages, unpacked into .tools/",
    managers: ['apt-get'],
    install: fromApt,
  },
  {
    key: 'conda',
    name: 'conda-forge, into .tools/',
    managers: CONDA_MANAGERS,
    install: fromConda,
  },
  { key: 'brew', name: 'Homebrew (no service is started)', managers: ['brew'], install: fromHomebrew },
];

/**
 * Provides a program in `.tools/bin/` from the first package source that works. Needs no root.
 *
 * @param {Program} program
 * @param {(message: string) => void} say
 */
export function installProgram(program, say) {
  const launcher = join(toolsBinDir, program.binary);
  mkdirSync(toolsBinDir, { recursive: true });
  for (const { key, name, managers, install } of sources) {
    const manager = findProgram(managers);
    if (!manager || !(key in program)) continue;
    say(`no ${program.binary} on PATH; getting one from ${name}`);
    try {
      rmSync(launcher, { force: true });
      install(manager, program, launcher);
      say(`using ${run(launcher, program.versionArgs ?? ['--version'], capture).split('\n')[0]}`);
      return;
    } catch (error) {
      rmSync(launcher, { force: true });
      say(error instanceof Error ? error.message : String(error));
    }
  }
  throw new Error(`could not get ${program.binary} from this system's package sources. ${program.cure}`);
}

/**
 * @param {string} aptGet
 * @param {Program} program
 * @param {string} launcher
 */
function fromApt(aptGet, program, launcher) {
  const { binary, apt = [] } = program;
  const state = join(toolsDir, 'apt');
  const unpacked = join(toolsDir, 'debian', binary);
  const debs = join(state, 'debs');
  for (const dir of [state, unpacked]) rmSync(dir, { recursive: true, force: true });
  for (const dir of [join(state, 'lists/partial'), debs, unpacked]) mkdirSync(dir, { recursive: true });

  // Private package lists: the system's may be empty or stale, and only root can update them.
  const options = [`Dir::State::Lists=${state}/lists`, `Dir::Cache=${state}`, 'APT::Sandbox::User=root'];
  const flags = ['-qq', ...options.flatMap((option) => ['-o', option])];
  run(aptGet, [...flags, 'update']);
  run(aptGet, [...flags, 'download', ...withMissingLibraries(aptGet, flags, apt)], { cwd: debs });
  for (const deb of readdirSync(debs)) run('dpkg-deb', ['--extract', join(debs, deb), unpacked]);
  rmSync(state, { recursive: true });

  writeFileSync(launcher, unpackedLauncher(program), { mode: 0o755 });
}

/**
 * @param {string} aptGet
 * @param {string[]} flags
 * @param {string[][]} choices
 * @returns {string[]}
 */
function withMissingLibraries(aptGet, flags, [packages = [], ...others]) {
  try {
    const args = [...flags, '--simulate', '--no-install-recommends', 'install', ...packages];
    const plan = run(aptGet, args, others.length > 0 ? { stdio: ['ignore', 'pipe', 'ignore'] } : capture);
    return [...packages, ...(plan.match(/(?<=^Inst )lib(?!js-)\S+/gm) ?? [])];
  } catch (error) {
    if (others.length === 0) throw error;
    return withMissingLibraries(aptGet, flags, others);
  }
}

/**
 * @param {string} manager
 * @param {Program} program
 * @param {string} launcher
 */
function fromConda(manager, { binary, conda = binary }, launcher) {
  const prefix = join(toolsDir, 'conda', binary);
  createCondaPrefix(manager, prefix, conda);
  symlinkSync(`../conda/${binary}/bin/${binary}`, launcher);
}

/**
 * @param {string} manager
 * @param {string} prefix
 * @param {string} spec a package of conda-forge
 */
export function createCondaPrefix(manager, prefix, spec) {
  rmSync(prefix, { recursive: true, force: true });
  run(manager, ['create', '-qy', '-p', prefix, '--override-channels', '-c', 'conda-forge', spec]);
}

/**
 * @param {string} manager
 * @param {Program} program
 * @param {string} launcher
 */
function fromHomebrew(manager, { binary, brew }, launcher) {
  run(manager, ['install', brew]);
  symlinkSync(join(run(manager, ['--prefix', brew], capture).trim(), 'bin', binary), launcher);
}
