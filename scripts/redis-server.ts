import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findRedisBinary } from './redis-binary.mjs';

export interface RedisOptions {
  /** Appended to the command line, so they override the defaults. */
  args?: string[];
  /** Default: a free one. */
  port?: number;
  /** Options that each get a free port too, such as `tls-port`. */
  otherPorts?: string[];
  /** Put in its folder before it starts, by name. */
  files?: Record<string, Buffer>;
}

export interface RedisServer {
  port: number;
  /** By the name of the option. */
  otherPorts: Record<string, number>;
  url: string;
  pid: number;
  dir: string;
  /** As given, after its other ports, for starting another in its place. */
  args: string[];
  /** Kills the server and removes its folder. Safe to call twice, or after the server has died. */
  stop(): Promise<void>;
}

const PORT_ATTEMPTS = 10;
const START_TIMEOUT_MS = 20_000;

// Its stdin closes when this process ends, even by SIGKILL, which no exit hook would see.
// A line on stdin says that the server is already gone, and that its pid may be somebody else's.
const WATCHDOG = 'if read -r _; then read -r _; else kill -9 "$1"; fi; rm -rf "$2"';

/** A loopback port that was free a moment ago. */
export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** Starts a private Redis on loopback, without persistence. It never outlives this process. */
export async function startRedis(options: RedisOptions = {}): Promise<RedisServer> {
  const { args = [], port, files = {} } = options;
  const binary = findRedisBinary();
  if (!binary) throw new Error('Found no redis-server or valkey-server. Run `npm run setup` to get one.');

  for (let attempt = 1; ; attempt++) {
    const otherPorts: Record<string, number> = {};
    for (const name of options.otherPorts ?? []) otherPorts[name] = await freePort();
    const portArgs = Object.entries(otherPorts).flatMap(([name, other]) => [`--${name}`, `${other}`]);
    try {
      return {
        ...(await launch(binary, port ?? (await freePort()), before(args, portArgs), files)),
        otherPorts,
      };
    } catch (error) {
      const lostThePort = port === undefined && /Address already in use/.test(String(error));
      if (!lostThePort || attempt === PORT_ATTEMPTS) throw error;
    }
  }
}

/** A configuration file, which Sentinel needs, is only accepted as the first argument. */
function before(args: string[], options: string[]): string[] {
  return args.toSpliced(args[0] === undefined || args[0].startsWith('--') ? 0 : 1, 0, ...options);
}

async function launch(
  binary: string,
  port: number,
  args: string[],
  files: Record<string, Buffer>,
): Promise<Omit<RedisServer, 'otherPorts'>> {
  const dir = mkdtempSync(join(tmpdir(), 'forewarm-redis-'));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(dir, name), content);
  const defaults = ['--port', `${port}`, '--bind', '127.0.0.1', '--save', '', '--appendonly', 'no'];
  // Detached, so that Ctrl-C in a terminal does not take Redis away from workers that are draining.
  const server = spawn(binary, before(args, defaults), {
    cwd: dir,
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'watchdog', `${server.pid ?? ''}`, dir], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  watchdog.stdin.on('error', () => {});
  server.once('exit', () => watchdog.stdin.write('\n'));
  const serverClosed = new Promise((resolve) => server.once('close', resolve));
  const watchdogClosed = new Promise((resolve) => watchdog.once('close', resolve));

  async function stop(): Promise<void> {
    server.ref();
    watchdog.ref();
    // SIGKILL also ends a server that a test has frozen or left in a busy script.
    server.kill('SIGKILL');
    for (const pipe of [server.stdout, server.stderr]) pipe.destroy();
    await serverClosed;
    watchdog.stdin.end();
    await watchdogClosed;
  }

  try {
    await untilReady(server);
  } catch (error) {
    await stop();
    throw error;
  }
  for (const handle of [server, watchdog, server.stdout, server.stderr, watchdog.stdin]) {
    (handle as ChildProcess | Socket).unref();
  }
  return { port, url: `redis://127.0.0.1:${port}`, pid: server.pid as number, dir, args, stop };
}

/** Reads the child's own log: a PING could be answered by another server that won the port. */
function untilReady(server: ChildProcess): Promise<void> {
  return new Promise((resolve, reject) => {
    let log = '';
    const fail = (reason: string): void => {
      clearTimeout(timer);
      reject(new Error(`${server.spawnfile} ${reason}\n${log}`));
    };
    const timer = setTimeout(fail, START_TIMEOUT_MS, `was not ready within ${START_TIMEOUT_MS} ms`);
    const read = (chunk: Buffer): void => {
      log += chunk;
      if (!/Ready to accept connections|Sentinel ID is/.test(log)) return;
      clearTimeout(timer);
      for (const pipe of [server.stdout, server.stderr]) pipe?.off('data', read).resume();
      resolve();
    };
    for (const pipe of [server.stdout, server.stderr]) pipe?.on('data', read);
    server.once('error', (error) => fail(`could not be started: ${error.message}`));
    server.once('close', () => fail('exited before it was ready'));
  });
}
