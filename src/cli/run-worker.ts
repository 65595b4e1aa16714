import { pino } from 'pino';
import { type AdminOptions, type AdminServer, serveAdmin } from '../admin/server.js';
import { ForewarmError } from '../core/errors.js';
import { createWorker } from '../worker.js';
import { loadDefinition } from './entry.js';
import type { RedisFlags } from './options.js';
import { stopSignal } from './signals.js';

export interface WorkerFlags extends RedisFlags {
  port: number;
  logLevel?: string;
}

/** Runs the entry's worker and its HTTP pages. Resolves once a signal has come and they have drained. */
export async function runWorker(entry: string | undefined, flags: WorkerFlags): Promise<void> {
  const definition = await loadDefinition(entry);
  const redis = flags.redis || definition.redis;
  if (!redis) {
    throw new ForewarmError('INVALID_CONFIG', 'No Redis was named. Set REDIS_URL or pass --redis <url>');
  }
  const logger = definition.logger ?? pino();
  if (flags.logLevel) logger.level = flags.logLevel;
  const worker = createWorker({ ...definition, redis, prefix: flags.prefix || definition.prefix, logger });

  const signalled = stopSignal();
  let admin: AdminServer | undefined;
  try {
    // Starting can wait on Redis or on the entry's `setup`; a signal must not have to wait for them.
    const interrupted = await Promise.race([worker.start(), signalled]);
    if (!interrupted) {
      admin = await listen({ port: flags.port, queues: worker.queues() });
      logger.info({ url: admin.boardUrl }, 'Bull Board is listening');
    }
    logger.info({ signal: await signalled }, 'draining');
  } finally {
    await admin?.close();
    await worker.stop();
  }
}

async function listen(options: AdminOptions): Promise<AdminServer> {
  try {
    return await serveAdmin(options);
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw cause;
    const message = `Port ${options.port} is in use. Pass another with --port, or --port 0 for any free one`;
    throw new ForewarmError('INVALID_CONFIG', message, { cause });
  }
}
