import { ForewarmError } from 'forewarm';
import { expect } from 'vitest';

/** The `ForewarmError` that an action throws or rejects with. Anything else fails the test. */
export async function failureOf(action: Promise<unknown> | (() => unknown)): Promise<ForewarmError> {
  let result: unknown;
  try {
    result = await (typeof action === 'function' ? action() : action);
  } catch (error) {
    expect(error).toBeInstanceOf(ForewarmError);
    return error as ForewarmError;
  }
  throw new Error('Expected a failure, but the action succeeded', { cause: result });
}

/** For `toMatchObject`: an error with this code, whose message matches. */
export function coded(code: ForewarmError['code'], message: string | RegExp = '') {
  return {
    code,
    message: typeof message === 'string' ? expect.stringContaining(message) : expect.stringMatching(message),
  };
}
