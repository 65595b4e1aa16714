import type { Redis } from 'ioredis';
import { encodedCommand, sendNow, sendSeveralNow } from './sockets/ioredis-internals.js';
import { encodeStrings } from './sockets/resp.js';

type Reply = Buffer | null;

/** MGET even for one key: it answers nil for a key of another type, where GET fails. */
export function mget(server: Redis, keys: readonly string[]): Promise<Reply[]> {
  const text = `*${keys.length + 1}\r\n$4\r\nmget\r\n${encodeStrings(keys)}`;
  return sendNow(
    server,
    encodedCommand('mget', () => text),
  );
}

/** A GET per key in one write, for keys of different slots. Rejects if any fails. */
export function pipelinedGets(server: Redis, keys: readonly string[]): Promise<Reply[]> {
  const text = encodeStrings(keys, '*2\r\n$3\r\nget\r\n');
  return sendSeveralNow(
    server,
    encodedCommand('get', () => text),
    keys.length,
  );
}
