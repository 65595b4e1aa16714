import { messageOf } from '../errors.js';
import { formatDuration } from '../options.js';
import type { Address, Credentials } from './address.js';
import { clearTimeout, setTimeout } from './timers.js';

const PATIENCE_MS = 10_000;

/** The option that names the Redis which is about to be connected to. */
export type ServerOption = 'redis' | 'queueRedis';

export type CredentialsProvider = (server: ServerOption) => Credentials | Promise<Credentials>;

export function withCredentials(
  address: Address,
  server: ServerOption,
  provider: CredentialsProvider | undefined,
): Address {
  return provider ? { ...address, credentials: () => ask(provider, server) } : address;
}

async function ask(provider: CredentialsProvider, server: ServerOption): Promise<Credentials> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(reject, PATIENCE_MS, `no answer within ${formatDuration(PATIENCE_MS)}`).unref();
  });
  try {
    const { username, password } = (await Promise.race([provider(server), late])) ?? {};
    if (typeof password === 'string' && typeof (username ?? '') === 'string') return { username, password };
    throw new Error('it must return { password } or { username, password }, as strings');
  } catch (error) {
    throw new Error(`\`credentials\` failed: ${messageOf(error)}`);
  } finally {
    clearTimeout(timer);
  }
}
