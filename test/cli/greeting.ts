import { randomUUID } from 'node:crypto';
import { createReader, defineKey, type ReadOptions } from 'forewarm';
import { onTestFinished } from 'vitest';

interface EntryParts {
  /** The body of the handler, which has `name`. */
  load?: string;
  /** More options for `defineWorker`. */
  options?: string;
}

/** The text of an entry file that serves `greeting:{name}`. */
export function greetingEntry({ load = "return 'Hello, ' + name", options = '' }: EntryParts = {}): string {
  return `
    import { defineKey } from 'forewarm';
    import { defineHandler, defineWorker } from 'forewarm/worker';
    const greeting = defineKey('greeting:{name}', { ttl: '1m' });
    const handler = defineHandler(greeting, { load: async ({ name }) => { ${load}; } });
    export default defineWorker({ handlers: [handler], redisTimeout: '5s', ${options} });
  `;
}

const greeting = defineKey('greeting:{name}', { ttl: '1m', wait: '20s' });

/** A reader of that key under a prefix of its own, and the flags that point a worker at it. */
export function greetingReader(redis: string) {
  const prefix = `cli-${randomUUID()}`;
  const reader = createReader({ redis, prefix, redisTimeout: '5s' });
  onTestFinished(() => reader.close());
  return {
    prefix,
    flags: ['--redis', redis, '--prefix', prefix, '--port', '0'],
    greet: (name: string, options: ReadOptions = {}) => reader.get(greeting, { name }, options),
  };
}
