import type { AddressInfo } from 'node:net';
import { ForewarmError, messageOf } from '../../errors.js';
import { parseOptions } from '../../options.js';
import type { Worker } from '../../worker/worker.js';
import { buildApp } from './app.js';
import { hasCredentials, isLoopback } from './guard.js';
import { type ServeOptions, serveOptions } from './options.js';

export interface AdminServer {
  /** The live page's address. It ends in a slash. */
  readonly url: string;
  /** True if it has neither `token` nor `authorize` and is not on loopback, and so serves only health and metrics. */
  readonly probesOnly: boolean;
  /** Stops listening and disconnects from Redis. The worker goes on. */
  close(): Promise<void>;
}

/** Serves a worker's HTTP routes on a port of their own. The worker need not have started. */
export async function serveAdmin(worker: Worker, options: ServeOptions = {}): Promise<AdminServer> {
  const { host, port, ...settings } = parseOptions('serveAdmin', serveOptions, options);
  const app = buildApp(worker, settings, 'own port');
  try {
    const origin = await app.listen({ host, port });
    return {
      url: `${origin}${settings.basePath}/`,
      probesOnly: !hasCredentials(settings) && !isLoopback((app.server.address() as AddressInfo).address),
      close: () => app.close(),
    };
  } catch (cause) {
    await app.close();
    const message =
      (cause as NodeJS.ErrnoException).code === 'EADDRINUSE'
        ? `Port ${port} is in use. Choose another, or any free one with 0 (--port 0)`
        : `Cannot listen on ${host}, port ${port}: ${messageOf(cause)}`;
    throw new ForewarmError('INVALID_CONFIG', message, { cause });
  }
}
