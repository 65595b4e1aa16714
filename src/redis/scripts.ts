import { createHash } from 'node:crypto';
import { lua } from '../generated/lua.js';
import { type Client, isCluster, slotOf } from './client.js';
import type { Runner } from './connection.js';
import { encodedCommand, sendWithRetry } from './sockets/ioredis-internals.js';
import { type Argument, encodeArguments, encodeStrings } from './sockets/resp.js';

export type { Argument };
export type ScriptName = keyof typeof lua;

export interface ScriptCall {
  readonly keys: readonly string[];
  readonly args: readonly Argument[];
}

interface Script {
  /** The encoded start of a call: EVAL and the source, or EVALSHA and the hash. */
  readonly bySource: string;
  readonly byHash: string;
  /** The sockets that have carried its source. */
  readonly sentOn: WeakSet<object>;
}

const scripts = new Map<ScriptName, Script>();

function scriptOf(name: ScriptName): Script {
  let script = scripts.get(name);
  if (script === undefined) {
    script = {
      bySource: encodeArguments('', ['eval', lua[name]]) as string,
      byHash: encodeStrings(['evalsha', createHash('sha1').update(lua[name]).digest('hex')]),
      sentOn: new WeakSet(),
    };
    scripts.set(name, script);
  }
  return script;
}

/** Strings in the reply are Buffers where `binary` is set. */
export function callScript<Reply>(
  client: Client,
  name: ScriptName,
  { keys, args }: ScriptCall,
  binary = false,
): Promise<Reply> {
  const { bySource, byHash, sentOn } = scriptOf(name);
  let forgotten = false;
  const encode = (socket: object): string | Buffer => {
    const known = !forgotten && sentOn.has(socket);
    if (!known) sentOn.add(socket);
    const start = `*${3 + keys.length + args.length}\r\n${known ? byHash : bySource}`;
    return encodeArguments(start + encodeStrings([`${keys.length}`, ...keys]), args);
  };
  const slot = isCluster(client) ? slotOf(keys[0] ?? '') : undefined;
  return sendWithRetry(client, encodedCommand('evalsha', encode, { text: !binary, slot }), ({ message }) => {
    if (forgotten || !message.startsWith('NOSCRIPT')) return false;
    forgotten = true;
    return true;
  });
}

export function runScript<Reply>(connection: Runner, name: ScriptName, call: ScriptCall): Promise<Reply> {
  return connection.run((client) => callScript<Reply>(client, name, call), call.keys.slice(0, 1));
}
