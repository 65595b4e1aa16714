import { Redis, type RedisOptions } from 'ioredis';

/**
 * ioredis listens for a socket's first error only. A TLS handshake with a Sentinel that has been given up on
 * can give two, a bad certificate and then an alert, and the second would end the process.
 */
function ignoringLateErrors(sentinel: Redis): Redis {
  return sentinel.on('connecting', () => setImmediate(() => sentinel.stream?.on('error', () => {})));
}

export class TlsSentinelClient extends Redis {
  constructor(options: RedisOptions & { replyMapping: 'legacy' }) {
    super({ ...options, lazyConnect: true });
    const { connector } = this as unknown as { connector: { connectToSentinel(...args: unknown[]): Redis } };
    const open = connector.connectToSentinel.bind(connector);
    connector.connectToSentinel = (...args) => ignoringLateErrors(open(...args));
    const copyOf = (changes?: object): Redis => new TlsSentinelClient({ ...options, ...changes });
    Object.assign(this, { duplicate: copyOf });
    if (!options.lazyConnect) this.connect().catch(() => {});
  }
}

/**
 * Whether Sentinel expects a primary to be without a replica, going by the first Sentinel that answers.
 * A replica that has just been promoted is still listed as up and linked. One that is down or syncing is not.
 */
export async function standsAlone({ options, stream }: Redis, timeout: number): Promise<boolean> {
  const sentinels = (options.sentinels ?? []).map(({ host, port = 26_379, family = options.family }) =>
    new Redis({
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
    }).on('error', () => {}),
  );
  try {
    const replicas = await Promise.any(
      sentinels.map((each) => ignoringLateErrors(each).call('SENTINEL', 'REPLICAS', `${options.name}`)),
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
