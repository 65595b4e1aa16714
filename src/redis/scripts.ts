import { lua } from '../generated/lua.js';
import type { Client } from './client.js';
import type { Runner } from './connection.js';

export type ScriptName = keyof typeof lua;
export type Argument = string | number | Buffer;

export interface ScriptCall {
  readonly keys: readonly string[];
  readonly args: readonly Argument[];
}

type Defined = Record<string, ((...args: unknown[]) => Promise<unknown>) | undefined>;

/** Strings in the reply are Buffers where `binary` is set. */
export function callScript<Reply>(
  client: Client,
  name: ScriptName,
  { keys, args }: ScriptCall,
  binary = false,
): Promise<Reply> {
  const command = `forewarm_${name}`;
  const commands = client as unknown as Defined;
  if (commands[command] === undefined) client.defineCommand(command, { lua: lua[name] });
  return commands[binary ? `${command}Buffer` : command]?.(keys.length, keys, args) as Promise<Reply>;
}

export function runScript<Reply>(connection: Runner, name: ScriptName, call: ScriptCall): Promise<Reply> {
  return connection.run((client) => callScript<Reply>(client, name, call), call.keys.slice(0, 1));
}
