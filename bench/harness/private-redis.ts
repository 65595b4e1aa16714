import { randomBytes } from 'node:crypto';
import { constants } from 'node:os';
import { startRedis } from '../../scripts/redis-server.js';
import { stopChildren } from './children.js';
import type { Settings } from './contender.js';

/** Runs `use` beside a Redis of its own, then ends that and every child process, also on Ctrl-C. */
export async function withPrivateRedis(use: (redisUrl: string) => Promise<void>): Promise<void> {
  const redis = await startRedis();
  async function cleanUp(): Promise<void> {
    await stopChildren();
    await redis.stop();
  }
  exitOnSignals(cleanUp);
  try {
    await use(redis.url);
  } finally {
    await cleanUp();
  }
}

export function exitOnSignals(cleanUp: () => Promise<void>): void {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(signal, () => cleanUp().finally(() => process.exit(128 + constants.signals[signal])));
  }
}

export function coldSettings(redisUrl: string, ttlMs: number): Settings {
  return { redisUrl, ttlMs, prefix: randomBytes(4).toString('hex') };
}
