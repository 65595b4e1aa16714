export type ErrorCode =
  | 'INVALID_CONFIG'
  | 'INVALID_PARAMS'
  | 'INVALID_VALUE'
  | 'SCHEMA_MISMATCH'
  | 'LOAD_FAILED'
  | 'WAIT_TIMEOUT'
  | 'REDIS_UNAVAILABLE'
  | 'OVERLOADED'
  | 'CLOSED'
  | 'INTERNAL';

/** Registered, so that every copy of this package in a process has the same symbol. */
const BRAND = Symbol.for('forewarm.error');

export class ForewarmError extends Error {
  override readonly name = 'ForewarmError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
  }

  static {
    Object.defineProperty(ForewarmError.prototype, BRAND, { value: true });
  }

  /** `instanceof` also accepts an error from another copy of the package, such as a bundler makes. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    // biome-ignore lint/complexity/noThisInStatic: a subclass inherits this method, and must match only its own.
    if (this !== ForewarmError) return super[Symbol.hasInstance](value);
    return typeof value === 'object' && value !== null && BRAND in value;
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
