import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { root } from '../../scripts/run.mjs';

export interface CliOptions {
  cwd?: string;
  env?: Record<string, string>;
  /** Default: the one in dist/. */
  bin?: string;
  /** Written to standard input, which then ends. */
  input?: string | Buffer;
}

export interface CliProcess {
  /** The first line of stdout that contains this text. Rejects if the process ends without one. */
  line(text: string): Promise<string>;
  /** Bull Board's address, once the worker has started. */
  board(): Promise<string>;
  kill(signal: NodeJS.Signals): void;
  exit: Promise<{ code: number | null; stdout: string; stderr: string }>;
}

/** Runs `forewarm`. It inherits only PATH, so a developer's own REDIS_URL never reaches it. */
export function forewarm(args: string[], { cwd, env, bin, input }: CliOptions = {}): CliProcess {
  const child = spawn(bin ?? join(root, 'dist/cli/main.js'), args, {
    cwd,
    env: { PATH: process.env.PATH, ...env },
  });
  if (input !== undefined) child.stdin.on('error', () => {}).end(input);
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (chunk) => {
      output[name] += chunk;
    });
  }
  const exit = once(child, 'close').then(([code]) => ({ code, ...output }));
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await exit;
  });

  async function line(text: string): Promise<string> {
    for (;;) {
      const found = output.stdout
        .split('\n')
        .slice(0, -1)
        .find((candidate) => candidate.includes(text));
      if (found) return found;
      const next = await Promise.race([once(child.stdout, 'data'), exit]);
      if ('code' in next) throw new Error(`forewarm ended without "${text}":\n${next.stdout}${next.stderr}`);
    }
  }

  return {
    line,
    async board() {
      await line('worker started');
      return `${JSON.parse(await line('HTTP server is listening')).url}queues`;
    },
    kill: (signal) => child.kill(signal),
    exit,
  };
}
