import { expect, test, vi } from 'vitest';
import { ForewarmError } from '../src/errors.js';

test('instanceof holds across two copies of the package', async () => {
  vi.resetModules();
  const { ForewarmError: OtherCopy } = await import('../src/errors.js');
  expect(OtherCopy).not.toBe(ForewarmError);
  expect(new OtherCopy('CLOSED', 'closed') instanceof ForewarmError).toBe(true);
  expect(new ForewarmError('CLOSED', 'closed') instanceof OtherCopy).toBe(true);
});

test.for([null, undefined, 'CLOSED', Object.assign(new Error(), { name: 'ForewarmError', code: 'CLOSED' })])(
  '%s is no ForewarmError',
  (thrown) => expect(thrown instanceof ForewarmError).toBe(false),
);

test('a subclass matches only its own instances', () => {
  class Subclass extends ForewarmError {}
  expect(new Subclass('CLOSED', 'closed') instanceof ForewarmError).toBe(true);
  expect(new Subclass('CLOSED', 'closed') instanceof Subclass).toBe(true);
  expect(new ForewarmError('CLOSED', 'closed') instanceof Subclass).toBe(false);
});
