export type { BatchContext, LoadContext, LoadItem } from './origins/context.js';
export {
  defineHandler,
  type Handler,
  type HandlerOptions,
  type RefreshAheadOptions,
  type ScheduleOptions,
} from './origins/handler.js';
export { defineWorker, type WorkerDefinition, type WorkerOptions } from './worker/definition.js';
export type { Health } from './worker/health.js';
export { createWorker, type StopOptions, type Worker } from './worker/worker.js';
