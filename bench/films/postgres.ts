import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { findProgram } from '../../scripts/redis-binary.mjs';
import { freePort } from '../../scripts/redis-server.js';
import { run } from '../../scripts/run.mjs';

export interface Postgres {
  url: string;
  pid: number;
}

const DEBIAN = '/usr/lib/postgresql';

// Its stdin closes when this process ends, however that happens.
const WATCHDOG = 'read -r _; "$1" stop -m immediate -D "$2/data"; rm -rf "$2"';

function findBinDir(): string {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : [];
  const debianDirs = versions.map((version) => join(DEBIAN, version, 'bin'));
  const initdb = findProgram(['initdb']) ?? findProgram(['initdb'], debianDirs);
  if (initdb) return dirname(realpathSync(initdb));
  throw new Error('Found no PostgreSQL server. Run `apt-get install postgresql`, or put its initdb on PATH.');
}

/** PostgreSQL refuses to run as root. */
function unprivilegedUser(): { uid: number; gid: number } | undefined {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag: string): number => Number(run('id', [flag, 'nobody'], { stdio: ['ignore', 'pipe', 2] }));
  return { uid: id('-u'), gid: id('-g') };
}

/** Runs `use` beside a private PostgreSQL on loopback, which goes with its folder when either ends. */
export async function withPrivatePostgres(use: (postgres: Postgres) => Promise<void>): Promise<void> {
  const bin = findBinDir();
  const pgCtl = join(bin, 'pg_ctl');
  const user = unprivilegedUser();
  const dir = mkdtempSync(join(tmpdir(), 'forewarm-postgres-'));
  if (user) chownSync(dir, user.uid, user.gid);
  const watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'watchdog', pgCtl, dir], {
    ...user,
    cwd: dir,
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const removed = once(watchdog, 'close');
  const runQuietly = (program: string, args: string[]) =>
    run(program, args, { ...user, cwd: dir, stdio: ['ignore', 'ignore', 2] });

  try {
    const initOptions = [
      '--username=postgres',
      '--auth=trust',
      '--no-sync',
      '--no-locale',
      '--encoding=UTF8',
    ];
    runQuietly(join(bin, 'initdb'), ['-D', 'data', ...initOptions]);
    const port = await freePort();
    // Autovacuum would put work of its own into the first contender's figures.
    const settings = `-h 127.0.0.1 -p ${port} -k '' -c autovacuum=off`;
    runQuietly(pgCtl, ['start', '--wait', '-D', 'data', '-l', 'log', '-o', settings]);
    const pid = Number.parseInt(readFileSync(join(dir, 'data', 'postmaster.pid'), 'utf8'), 10);
    await use({ url: `postgres://postgres@127.0.0.1:${port}/postgres`, pid });
  } finally {
    watchdog.stdin.end();
    await removed;
  }
}
