import { type Child, startChild } from '../harness/children.js';
import type { DrainWorker } from './worker.js';

export function startDrainWorker(): Promise<Child<DrainWorker>> {
  return startChild<DrainWorker>(new URL('worker.ts', import.meta.url));
}
