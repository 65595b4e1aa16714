import type { Telemetry } from 'bullmq';
import { z } from 'zod';
import type { ForewarmEvent } from './observability/events.js';
import type { PinoLogger } from './observability/reporter.js';
import { callback, type Duration, delay, positive } from './options.js';
import { addressOption, type RedisTarget } from './redis/address.js';
import type { CredentialsProvider } from './redis/credentials.js';

/** What readers and workers have in common. */
export interface ConnectionOptions {
  /** Where entries live. `undefined` is allowed by the type, for `process.env.REDIS_URL`, and refused. */
  redis: RedisTarget | undefined;
  /** Where queues live. Default: the same Redis. */
  queueRedis?: RedisTarget | undefined;
  /** Asked before each new connection, for a password or token that changes. It replaces those of the address. */
  credentials?: CredentialsProvider | undefined;
  /** Starts every Redis key. Default `forewarm`. */
  prefix?: string | undefined;
  /** How long Redis may be silent before calls to it fail. Default 1s. */
  redisTimeout?: Duration | undefined;
  logger?: PinoLogger | undefined;
  onEvent?: ((event: ForewarmEvent) => void) | undefined;
  /** BullMQ's telemetry option, such as a `BullMQOtel`. A read's trace then goes on in its load. */
  telemetry?: Telemetry | undefined;
}

export const connectionOptions = {
  redis: addressOption,
  queueRedis: addressOption.optional(),
  credentials: callback<CredentialsProvider>().optional(),
  prefix: z
    .string()
    .regex(/^[\w.:-]{1,64}$/, 'must be 1 to 64 letters, digits or any of _ . : -')
    .default('forewarm'),
  redisTimeout: positive(delay).default(1000),
  logger: z
    .custom<PinoLogger>(
      (logger) => typeof (logger as PinoLogger | null)?.child === 'function',
      'must be a pino logger',
    )
    .optional(),
  telemetry: z
    .custom<Telemetry>(
      (telemetry) => typeof (telemetry as Telemetry | null)?.contextManager?.active === 'function',
      `must be one of BullMQ's telemetry adapters`,
    )
    .optional(),
  onEvent: callback<(event: ForewarmEvent) => void>().optional(),
};

export type ConnectionSettings = z.output<z.ZodObject<typeof connectionOptions>>;
