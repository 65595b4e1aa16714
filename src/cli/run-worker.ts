import { serveAdmin } from '../admin.js';
import { createWorker } from '../worker.js';
import { connectionOf } from './connection.js';
import { loadDefinition } from './entry.js';
import { standardLogger } from './logger.js';
import type { RedisFlags } from './options.js';
import { stopSignal } from './signals.js';

export interface WorkerFlags extends RedisFlags {
  host: string;
  port: number;
  readOnly?: boolean;
  logLevel?: string;
}

/** Runs the entry's worker and its HTTP pages. Resolves once a signal has come and they have drained. */
export async function runWorker(entry: string | undefined, flags: WorkerFlags): Promise<void> {
  // First, because a container's first process ignores a signal that it has no listener for.
  const signalled = stopSignal();
  const definition = await Promise.race([loadDefinition(entry), signalled.then(() => undefined)]);
  if (definition === undefined) return;
  const logger = definition.logger ?? standardLogger();
  if (flags.logLevel) logger.level = flags.logLevel;
  const worker = createWorker({ ...definition, ...connectionOf(flags, definition), logger });

  const { host, port, readOnly } = flags;
  // Open from before the start until after the drain, so that probes get an answer throughout.
  const admin = await serveAdmin(worker, {
    host,
    port,
    readOnly,
    token: process.env.FOREWARM_ADMIN_TOKEN || undefined,
  });
  logger.info({ url: admin.url }, 'HTTP server is listening');
  if (admin.probesOnly)
    logger.warn('only health and metrics are served: set FOREWARM_ADMIN_TOKEN for the rest');
  try {
    // Starting can wait on Redis or on the entry's `setup`; a signal must not have to wait for them.
    await Promise.race([worker.start(), signalled]);
    logger.info({ signal: await signalled }, 'draining');
  } finally {
    await worker.stop().finally(admin.close);
  }
}
