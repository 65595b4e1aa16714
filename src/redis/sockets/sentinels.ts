import type { Redis } from 'ioredis';
import { supervisedServer } from './ioredis-internals.js';

/**
 * Whether Sentinel expects a primary to be without a replica, going by the first Sentinel that answers.
 * A replica that has just been promoted is still listed as up and linked. One that is down or syncing is not.
 */
export async function standsAlone({ options, stream }: Redis, timeout: number): Promise<boolean> {
  const sentinels = (options.sentinels ?? []).map(({ host, port = 26_379, family = options.family }) =>
    supervisedServer(
      {
        host,
        port,
        family,
        username: options.sentinelUsername,
        password: options.sentinelPassword,
        tls: options.sentinelTLS,
        protocol: options.protocol,
        commandTimeout: timeout,
        disconnectTimeout: 0,
        enableReadyCheck: false,
        retryStrategy: null,
      },
      {},
    ).on('error', () => {}),
  );
  try {
    const replicas = await Promise.any(
      sentinels.map((each) => each.call('SENTINEL', 'REPLICAS', `${options.name}`)),
    );
    return (replicas as string[][]).every((fields) => {
      const field = (name: string): string => fields[fields.indexOf(name) + 1] as string;
      // The announcement came after this connection was given its address.
      if (field('ip') === stream.remoteAddress && field('port') === `${stream.remotePort}`) return false;
      return field('flags').includes('s_down') || field('master-link-status') !== 'ok';
    });
  } catch {
    return false;
  } finally {
    for (const sentinel of sentinels) sentinel.disconnect();
  }
}
