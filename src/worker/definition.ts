import { z } from 'zod';
import { callback, parseOptions } from '../options.js';
import { type Handler, handlersOption, indexHandlers } from '../origins/handler.js';
import { type ConnectionOptions, connectionOptions } from '../settings.js';

/** A worker without its Redis, which `forewarm worker` takes from flags or the environment. */
export interface WorkerDefinition extends Partial<ConnectionOptions> {
  handlers: readonly Handler[];
  /** Jobs at once per origin, in this process. Default 16. */
  concurrency?: number | undefined;
  /** Runs before the first job. */
  setup?: (() => unknown) | undefined;
  /** Runs after the last job. */
  teardown?: (() => unknown) | undefined;
}

export type WorkerOptions = WorkerDefinition & ConnectionOptions;

export const workerOptions = z.strictObject({
  ...connectionOptions,
  handlers: handlersOption.min(1, 'must hold at least one handler'),
  concurrency: z.number().int().min(1).default(16),
  setup: callback<() => unknown>().optional(),
  teardown: callback<() => unknown>().optional(),
});

export type WorkerSettings = z.output<typeof workerOptions>;

/** Checks a worker's options where they are written. Export the result as the default from `jobs/index.ts`. */
export function defineWorker(definition: WorkerDefinition): WorkerDefinition {
  indexHandlers(parseOptions('defineWorker', workerOptions.partial({ redis: true }), definition).handlers);
  return definition;
}
