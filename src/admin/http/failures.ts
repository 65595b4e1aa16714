import type { FastifyError } from 'fastify';
import { type ErrorCode, ForewarmError, messageOf } from '../../errors.js';

export interface Failure {
  readonly status: number;
  readonly code: string;
  readonly message: string;
}

const STATUS: Record<ErrorCode, number> = {
  INVALID_CONFIG: 400,
  INVALID_PARAMS: 400,
  OVERLOADED: 429,
  INVALID_VALUE: 502,
  LOAD_FAILED: 502,
  REDIS_UNAVAILABLE: 503,
  CLOSED: 503,
  WAIT_TIMEOUT: 504,
};

export const BODY_LIMIT = 64 * 1024;

export const TOO_LARGE: Failure = {
  status: 413,
  code: 'BODY_TOO_LARGE',
  message: `A body may hold at most ${BODY_LIMIT} bytes`,
};

/** What a client is told of anything thrown. */
export function failureOf(error: unknown): Failure {
  if (error instanceof ForewarmError) {
    return { status: STATUS[error.code], code: error.code, message: error.message };
  }
  const { statusCode: status = 500 } = error as FastifyError;
  if (status === TOO_LARGE.status) return TOO_LARGE;
  if (status === 415) {
    return { status, code: 'BAD_REQUEST', message: 'Send JSON, with Content-Type: application/json' };
  }
  if (status < 500) return { status, code: 'BAD_REQUEST', message: messageOf(error) };
  return { status: 500, code: 'INTERNAL', message: "The request failed. See the worker's log" };
}
