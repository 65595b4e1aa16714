import { vi } from 'vitest';

/** Retries an assertion about state that announces no event. Unlike `expect.poll`, safe in concurrent tests. */
export function eventually(assertion: () => unknown, timeout = 25_000): Promise<unknown> {
  return vi.waitFor(assertion, { timeout, interval: 10 });
}
