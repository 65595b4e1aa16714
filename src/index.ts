export { type ErrorCode, ForewarmError } from './core/errors.js';
export type { ForewarmEvent, LoadOutcome, ReadStatus, Reason, SkipCause } from './core/events.js';
export {
  defineKey,
  type Key,
  type KeyOptions,
  type ParamsInOf,
  type ParamsOf,
  type ValueOf,
} from './core/key.js';
export type { Duration } from './core/options.js';
export { defineOrigin, type Origin, type OriginOptions } from './core/origin.js';
export type { Codec } from './core/values.js';
export type { Entry, FailedEntry, Reader, ReadOptions, WarmCounts, WarmOptions } from './reader/interface.js';
export { createReader, type ReaderOptions } from './reader/reader.js';
export type { RedisTarget } from './store/address.js';
