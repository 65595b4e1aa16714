import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { type BirpcReturn, createBirpc } from 'birpc';
import type { Load } from './contender.js';

/** What a child may ask of the coordinating process. */
export interface Coordinator {
  load: Load;
}

export interface Child<Api extends object> {
  api: BirpcReturn<Api, Coordinator>;
  stop(): Promise<void>;
}

export interface ChildOptions {
  args?: string[];
  env?: Record<string, string>;
}

const NO_ORIGIN: Coordinator = {
  load: () => Promise.reject(new Error('This process must not reach the origin')),
};
const running = new Set<ChildProcess>();

/** Runs a module that calls `serve`, and resolves once it has. */
export async function startChild<Api extends object>(
  module: URL,
  coordinator: Coordinator = NO_ORIGIN,
  { args = [], env }: ChildOptions = {},
): Promise<Child<Api>> {
  const child = fork(module, args, {
    execArgv: module.pathname.endsWith('.ts') ? ['--import', import.meta.resolve('tsx')] : [],
    env: { ...process.env, ...env },
    serialization: 'advanced',
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
    // Ctrl-C then reaches only the coordinator, which ends its children without reporting a crash.
    detached: true,
  });
  running.add(child);
  const api = createBirpc<Api, Coordinator>(coordinator, {
    // A reply may find the child gone, which its exit reports.
    post: (message) => child.send(message, () => {}),
    on: (receive) => child.on('message', receive),
    timeout: -1,
  });
  await new Promise((resolve, reject) => {
    child.once('message', resolve).once('error', reject);
    child.once('exit', (code, signal) => {
      if (!running.delete(child)) return;
      const crash = new Error(`${module.pathname} ended early (${signal ?? `exit code ${code}`})`);
      api.$close(crash);
      reject(crash);
    });
  });
  return { api, stop: () => stop(child) };
}

async function stop(child: ChildProcess): Promise<void> {
  if (!running.delete(child)) return;
  child.kill('SIGKILL');
  await once(child, 'exit');
}

export async function stopChildren(): Promise<void> {
  await Promise.all([...running].map(stop));
}
