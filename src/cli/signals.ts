import { constants } from 'node:os';
import { FAILURE } from './exit-codes.js';
import { warn } from './output.js';

/** Under npm one Ctrl-C arrives twice, from the terminal and from npm. */
const ECHO_MS = 500;
/** A stop bounds each of its steps. This covers all else, a second before Kubernetes' default SIGKILL. */
const DEADLINE_MS = 29_000;

/** Resolves at the first SIGTERM or SIGINT. From then on, a second signal or the deadline ends the process. */
export function stopSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    let firstAt: number | undefined;
    for (const signal of ['SIGTERM', 'SIGINT'] as const) {
      process.on(signal, () => {
        if (firstAt === undefined) {
          firstAt = performance.now();
          setTimeout(forceExit, DEADLINE_MS, `the stop took ${DEADLINE_MS / 1000} s`, FAILURE);
          resolve(signal);
        } else if (performance.now() - firstAt > ECHO_MS) {
          forceExit(`${signal} came during the stop`, 128 + constants.signals[signal]);
        }
      });
    }
  });
}

function forceExit(cause: string, code: number): never {
  warn(`Exiting now, since ${cause}. Other workers take over any unfinished loads within ten seconds.`);
  process.exit(code);
}
