import type { IncomingMessage, ServerResponse } from 'node:http';
import { parseOptions } from '../../core/options.js';
import type { Worker } from '../../worker/worker.js';
import { buildApp } from './app.js';
import { type AdminOptions, adminOptions } from './options.js';

export interface Admin {
  /** Answers a request under `basePath`. Its body must not have been read. */
  handle(request: IncomingMessage, response: ServerResponse): void;
  /** Disconnects from Redis. The worker and your server go on. */
  close(): Promise<void>;
}

/** A worker's HTTP routes, to mount in a server of your own. */
export async function createAdmin(worker: Worker, options: AdminOptions = {}): Promise<Admin> {
  const app = buildApp(worker, parseOptions('createAdmin', adminOptions, options));
  await app.ready();
  return {
    handle(request: IncomingMessage & { originalUrl?: string }, response) {
      // Express cuts the mount path from `url`.
      request.url = request.originalUrl ?? request.url;
      app.routing(request, response);
    },
    close: () => app.close(),
  };
}
