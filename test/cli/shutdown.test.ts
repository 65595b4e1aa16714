import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, vi } from 'vitest';
import { stopSignal } from '../../src/cli/signals.js';
import { test } from '../support/fixture.js';
import { forewarm } from './cli-process.js';
import { greetingEntry, greetingReader } from './greeting.js';
import { projectWith } from './project.js';

vi.setConfig({ testTimeout: 120_000 });

const NEVER = 'new Promise(() => {})';

function startWorker(entry: string, flags: string[]) {
  return forewarm(['worker', ...flags], { cwd: projectWith({ 'jobs/index.ts': entry }) });
}

/** A worker whose load and teardown never end, with a read that waits on it, and a healthy second worker. */
async function stuckWorker(port: number) {
  const { flags, greet } = greetingReader(`redis://127.0.0.1:${port}`);
  const entry = greetingEntry({
    load: `console.log('loading'); await ${NEVER}`,
    options: `teardown: () => ${NEVER}`,
  }).replace('{ load:', "{ timeout: '5m', load:");
  const worker = startWorker(entry, flags);
  await worker.board();
  // It has to cover the second worker's start too, which is slow on a busy machine.
  const answer = greet('Ada', { wait: '2m' });
  await worker.line('loading');
  const second = await startWorker(greetingEntry(), flags).board();
  async function takeovers(): Promise<number> {
    const metrics = await (await fetch(new URL('/metrics', second))).text();
    return Number(/^forewarm_lease_takeovers_total\S* (\d+)$/m.exec(metrics)?.[1]);
  }
  return { worker, answer, takeovers };
}

test('a load that outlasts the drain is handed back, and the exit comes inside 30 s', async ({
  filePort,
}) => {
  const { worker, answer, takeovers } = await stuckWorker(filePort);
  const start = performance.now();
  worker.kill('SIGTERM');

  expect(await answer).toBe('Hello, Ada');
  expect(performance.now() - start).toBeGreaterThan(19_500);
  // A lease that was left to lapse would count as taken over.
  expect(await takeovers()).toBe(0);
  // Past 29 s it would exit with 1, as the last test shows.
  expect(await worker.exit).toMatchObject({ code: 0, stderr: '' });
});

test('a second signal forces the exit, and another worker lands the value', async ({ filePort }) => {
  const { worker, answer, takeovers } = await stuckWorker(filePort);
  worker.kill('SIGTERM');
  await worker.line('draining');
  // Sooner, it would be taken for an echo of the first.
  await sleep(700);
  const start = performance.now();
  worker.kill('SIGINT');

  expect(await worker.exit).toMatchObject({ code: 130, stderr: expect.stringContaining('Exiting now') });
  expect(await answer).toBe('Hello, Ada');
  expect(performance.now() - start).toBeLessThan(10_000);
  expect(await takeovers()).toBe(1);
});

test('a signal does not wait for an entry that is still loading', async () => {
  const entry = `console.log('importing'); setInterval(() => {}, 1000); await ${NEVER};${greetingEntry()}`;
  const worker = startWorker(entry, []);
  await worker.line('importing');
  worker.kill('SIGTERM');
  expect((await worker.exit).code).toBe(0);
});

test("npm's echo of a signal does not end the process, but a stop that takes 29 s does", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers().restoreAllMocks());
  const on = vi.spyOn(process, 'on').mockReturnThis();
  const exit = vi.spyOn(process, 'exit').mockReturnValue(undefined as never);
  vi.spyOn(process.stderr, 'write').mockReturnValue(true);

  const signalled = stopSignal();
  const signal = () => on.mock.calls.find(([event]) => event === 'SIGTERM')?.[1]();
  signal();
  expect(await signalled).toBe('SIGTERM');
  vi.advanceTimersByTime(500);
  signal();
  vi.advanceTimersByTime(28_499);
  expect(exit).not.toHaveBeenCalled();
  vi.advanceTimersByTime(1);
  expect(exit).toHaveBeenCalledWith(1);
});
