import escapeHtml from 'escape-html';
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
  INTERNAL: 500,
  INVALID_VALUE: 502,
  SCHEMA_MISMATCH: 502,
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

/** For a person who came with a browser. It needs no other file, since that would be refused too. */
export function failurePage({ status, code, message }: Failure): string {
  const advice =
    status === 401
      ? 'The token is missing or wrong. Reload this page to log in: give any user name, and the admin token as the password'
      : message;
  return `<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="dark light">
<title>Forewarm</title>
<h1>Forewarm cannot show this page</h1>
<p>${escapeHtml(advice)}.</p>
<p><code>${status} ${code}</code></p>
</html>`;
}
