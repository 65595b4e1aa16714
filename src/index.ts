export { type CustomType, defineType, type TypeOptions } from './entries/codec/custom-types.js';
export type { Codec } from './entries/values.js';
export { type ErrorCode, ForewarmError } from './errors.js';
export {
  defineKey,
  type Key,
  type KeyOptions,
  type ParamsInOf,
  type ParamsOf,
  type ValueOf,
} from './keys/key.js';
export { defineOrigin, type Origin, type OriginOptions } from './keys/origin.js';
export type { ForewarmEvent, LoadOutcome, ReadStatus, Reason, SkipCause } from './observability/events.js';
export type { Duration } from './options.js';
export type {
  BulkInvalidateOptions,
  Entry,
  FailedEntry,
  InvalidateOptions,
  InvalidationCounts,
  InvalidationProgress,
  Reader,
  ReadOptions,
  WarmCounts,
  WarmOptions,
} from './reader/interface.js';
export { createReader, type ReaderOptions } from './reader/reader.js';
export type { Credentials, RedisTarget } from './redis/address.js';
export type { CredentialsProvider } from './redis/credentials.js';
