import { Command, type Redis } from 'ioredis';

/*
 * The commands of the hit path, encoded in one pass. ioredis would copy the keys and measure each on its
 * own, and in a pipeline make a command and a promise for each, which costs more than the rest of a hit.
 * The keys stay out of `args`, and so also out of errors and traces.
 */

type Replies = (Buffer | null)[];

/** MGET even for one key: it answers nil for a key of another type, where GET fails. */
export function mget(server: Redis, keys: readonly string[]): Promise<Replies> {
  const command = new Command('mget', []);
  const text = `*${keys.length + 1}\r\n$4\r\nmget\r\n${encode('', keys)}`;
  command.toWritable = () => text;
  return server.sendCommand(command) as Promise<Replies>;
}

const NOWHERE = { write: () => {} } as never;

/** A GET per key in one write, for keys of different slots. Rejects if any fails. */
export function pipelinedGets(server: Redis, keys: readonly string[]): Promise<Replies> {
  const command = new Command('get', []);
  const text = encode('*2\r\n$3\r\nget\r\n', keys);
  const replies: Replies = [];
  const { resolve } = command;
  command.toWritable = () => text;
  command.resolve = (reply) => {
    if (replies.push(reply) === keys.length) resolve(replies);
  };
  // ioredis expects one reply each time that a command is sent. Only the first time is it written.
  server.sendCommand(command);
  for (let sent = 1; sent < keys.length; sent++) server.sendCommand(command, NOWHERE);
  return command.promise;
}

function encode(before: string, keys: readonly string[]): string {
  const text = join(before, keys, (key) => key.length);
  return Buffer.byteLength(text) === text.length ? text : join(before, keys, Buffer.byteLength);
}

const lengthLines: string[] = [];

function join(before: string, keys: readonly string[], lengthOf: (key: string) => number): string {
  let text = '';
  for (const key of keys) {
    const length = lengthOf(key);
    lengthLines[length] ??= `$${length}\r\n`;
    text += `${before}${lengthLines[length]}${key}\r\n`;
  }
  return text;
}
