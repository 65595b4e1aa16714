import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync } from 'node:fs';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished } from 'vitest';
import { freePort, startRedis } from '../../../scripts/redis-server.js';
import { root } from '../../../scripts/run.mjs';
import { type CliProcess, forewarm } from '../../cli/cli-process.js';
import { folderWith } from '../../cli/project.js';
import { pack } from '../package/pack.js';

export interface Example {
  dir: string;
  redisUrl: string;
  /** Runs `npm run` to its end, and gives all that it printed. Rejects if it fails. */
  script(args: string[], env?: Record<string, string>): Promise<string>;
  /** Runs `forewarm worker`, as it is installed in the example. */
  worker(...args: string[]): CliProcess;
  /** Starts a script that listens on `PORT`, and resolves once it answers. */
  serve(script: string): Promise<{ url: string; stop(): Promise<void> }>;
}

const exec = promisify(execFile);
const LEFT_BY_A_RUN = ['node_modules', 'dist', '.next', 'package-lock.json'];

// Vitest's own variables, such as NODE_ENV=test, would change what the examples' tools do.
const { PATH, HOME } = process.env;
const ENV = { PATH, HOME, NO_COLOR: '1', NEXT_TELEMETRY_DISABLED: '1' };

/** A copy of one of the repository's folders outside this checkout, with the packed build installed and a Redis of its own. */
export async function install(folder: string): Promise<Example> {
  const dir = folderWith({});
  const filter = (path: string): boolean => !LEFT_BY_A_RUN.includes(basename(path));
  cpSync(join(root, folder), dir, { recursive: true, filter });
  await exec(
    'npm',
    ['install', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--prefer-offline', pack()],
    {
      cwd: dir,
    },
  );
  const redis = await startRedis();
  onTestFinished(redis.stop);
  const withRedis = { ...ENV, REDIS_URL: redis.url };

  return {
    dir,
    redisUrl: redis.url,
    async script(args, env) {
      const { stdout, stderr } = await exec('npm', ['run', ...args], {
        cwd: dir,
        env: { ...ENV, ...env },
      }).catch((error) => Promise.reject(new Error(`${error.message}\n${error.stdout}`)));
      return stdout + stderr;
    },
    worker: (...args) =>
      forewarm(['worker', ...args, '--port', '0'], {
        bin: join(dir, 'node_modules/.bin/forewarm'),
        cwd: dir,
        env: { REDIS_URL: redis.url },
      }),
    serve: (script) => serve(script, dir, withRedis),
  };
}

async function serve(script: string, cwd: string, env: object): ReturnType<Example['serve']> {
  const port = await freePort();
  // In a process group of its own, since npm and the frameworks start further processes.
  const npm = spawn('npm', ['run', '--silent', script], {
    cwd,
    env: { ...env, PORT: `${port}` },
    stdio: ['ignore', 'ignore', 'inherit'],
    detached: true,
  });
  const exited = once(npm, 'exit');
  async function stop(): Promise<void> {
    if (npm.exitCode === null && npm.signalCode === null) process.kill(-(npm.pid as number), 'SIGKILL');
    await exited;
  }
  onTestFinished(stop);
  const url = `http://127.0.0.1:${port}`;
  await expect.poll(() => fetch(url), { timeout: 60_000, interval: 250 }).toBeInstanceOf(Response);
  return { url, stop };
}
