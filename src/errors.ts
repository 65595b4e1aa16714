export type ErrorCode =
  | 'INVALID_CONFIG'
  | 'INVALID_PARAMS'
  | 'INVALID_VALUE'
  | 'LOAD_FAILED'
  | 'WAIT_TIMEOUT'
  | 'REDIS_UNAVAILABLE'
  | 'OVERLOADED'
  | 'CLOSED';

export class ForewarmError extends Error {
  override readonly name = 'ForewarmError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
  }
}

const MAX_MESSAGE_LENGTH = 500;

/** Text for anything thrown, safe to log and store: bounded, and without the credentials of a URL. */
export function messageOf(thrown: unknown): string {
  return rawMessage(thrown)
    .slice(0, 4 * MAX_MESSAGE_LENGTH)
    .replace(/:\/\/[^\s/]*@/g, '://***@')
    .slice(0, MAX_MESSAGE_LENGTH);
}

function rawMessage(thrown: unknown): string {
  if (typeof thrown !== 'object' || thrown === null) return String(thrown);
  // A refused connection to a name with two addresses has a code and an empty message.
  const { message, code } = thrown as { message?: unknown; code?: unknown };
  if (typeof message === 'string' && message !== '') return message;
  return typeof code === 'string' ? code : 'an object without a message was thrown';
}
