import type { IncomingMessage, ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import { parseOptions } from '../../options.js';
import type { Worker } from '../../worker/worker.js';
import { buildApp } from './app.js';
import { type AdminOptions, mountOptions } from './options.js';

/** What Express adds. */
type Passed = IncomingMessage & { originalUrl?: string; body?: unknown };

export interface Admin {
  /** Answers a request under `basePath`. A body that has been read is taken from `request.body`. */
  handle(request: IncomingMessage, response: ServerResponse): void;
  /** Disconnects from Redis. The worker and your server go on. */
  close(): Promise<void>;
}

/** A worker's HTTP routes, to mount in a server of your own. It needs `token` or `authorize`. */
export async function createAdmin(worker: Worker, options: AdminOptions): Promise<Admin> {
  const app = buildApp(worker, parseOptions('createAdmin', mountOptions, options ?? {}), 'mounted');
  app.addHook('preParsing', async ({ raw }, _reply, payload) => (raw.readableEnded ? replay(raw) : payload));
  await app.ready();
  return {
    handle(request: Passed, response) {
      // Express cuts the mount path from `url`.
      request.url = request.originalUrl ?? request.url;
      app.routing(request, response);
    },
    close: () => app.close(),
  };
}

/** The body that a parser such as `express.json()` has read. Fastify would wait for it forever. */
function replay({ body = '', headers }: Passed): Readable {
  const bytes = Buffer.isBuffer(body)
    ? body
    : Buffer.from(typeof body === 'string' ? body : JSON.stringify(body));
  headers['content-length'] = `${bytes.length}`;
  return Readable.from(bytes, { objectMode: false });
}
