import { type ErrorCode, ForewarmError } from '../errors.js';

/*
 * What a waiting reader is sent on its own channel: a line "kind number entryKey", and then a payload.
 * lua/lib/state.lua writes the same form. The number is that of the reader's request, and the reply is
 * only for reads that began before that request was sent: any later one may have to see an invalidation.
 */

/** One request of one reader. */
export interface ReplyAddress {
  readonly reader: string;
  readonly number: number;
}

export type Reply = { readonly number: number; readonly entryKey: string } & (
  | { readonly kind: 'value'; readonly entry: Buffer }
  /** `failed`: the key's load did. `refused`: a worker will not load it, though another may be doing so. */
  | { readonly kind: 'failed' | 'refused'; readonly error: ForewarmError }
  /** There is something new to read in Redis. */
  | { readonly kind: 'retry' }
);

/** As a key's state lists its readers. */
export function formatAddress({ reader, number }: ReplyAddress): string {
  return `${reader}:${number}`;
}

export function formatRefusal(number: number, entryKey: string, error: ForewarmError): string {
  return `refused ${number} ${entryKey}\n${formatCause(error)}\n${formatError(error)}`;
}

export function parseReply(message: Buffer): Reply {
  const lineEnd = message.indexOf('\n');
  const [, kind, digits, entryKey = ''] =
    /^(\w+) (\d+) (.*)$/s.exec(message.toString('utf8', 0, lineEnd)) ?? [];
  const number = Number(digits);
  if (kind === 'value') return { kind, number, entryKey, entry: message.subarray(lineEnd + 1) };
  if (kind !== 'failed' && kind !== 'refused') return { kind: 'retry', number, entryKey };
  const [cause = '', ...lines] = message.toString('utf8', lineEnd + 1).split('\n');
  return { kind, number, entryKey, error: parseError(lines.join('\n'), cause) };
}

export function formatError({ code, message }: ForewarmError): string {
  return `${code} ${message.toWellFormed()}`;
}

const CAUSE_FIELDS = ['name', 'code', 'status'];
const LONGEST_CAUSE_FIELD = 100;

/** The fields by which a caller tells one thrown error from another, as JSON. Others may hold values or secrets. */
export function formatCause({ cause }: ForewarmError): string {
  const fields = CAUSE_FIELDS.map((name) => [name, fieldOf(cause, name)]).filter(
    ([, value]) => value !== undefined,
  );
  return fields.length === 0 ? '' : JSON.stringify(Object.fromEntries(fields));
}

function fieldOf(thrown: unknown, name: string): string | number | undefined {
  try {
    const value = (thrown as Record<string, unknown> | null | undefined)?.[name];
    if (typeof value === 'string') return value.slice(0, LONGEST_CAUSE_FIELD).toWellFormed();
    return typeof value === 'number' ? value : undefined;
  } catch {
    // A handler can throw anything, such as an object whose getter throws.
    return undefined;
  }
}

export function parseError(error: string, cause: string | undefined): ForewarmError {
  const space = error.indexOf(' ');
  const message = error.slice(space + 1);
  const options = cause ? { cause: Object.assign(new Error(message), JSON.parse(cause)) } : undefined;
  return new ForewarmError(error.slice(0, space) as ErrorCode, message, options);
}
