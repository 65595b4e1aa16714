import { Batcher } from '../core/batcher.js';
import { lua } from '../generated/lua.js';
import type { Client } from './address.js';
import type { Runner } from './link.js';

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

export function runScript<Reply>(link: Runner, name: ScriptName, call: ScriptCall): Promise<Reply> {
  return link.run((client) => callScript<Reply>(client, name, call));
}

/** Runs a script that loops over items (see lua/lib/each.lua), and returns a reply for each. */
export function callForEach<Reply>(
  client: Client,
  name: ScriptName,
  items: readonly ScriptCall[],
  binary = false,
): Promise<Reply[]> {
  const keys: string[] = [];
  const args: Argument[] = [];
  for (const item of items) {
    for (const key of item.keys) keys.push(key);
    for (const arg of item.args) args.push(arg);
  }
  return callScript(client, name, { keys, args }, binary);
}

// Both keep one script call to about a millisecond of Redis's time.
const ITEMS_PER_CALL = 128;
const BYTES_PER_ITEM = 4096;

function weigh({ args }: ScriptCall): number {
  let weight = 1;
  for (const arg of args) if (typeof arg === 'object') weight += Math.floor(arg.length / BYTES_PER_ITEM);
  return weight;
}

/** A per-item script whose calls from one turn of the event loop travel together. */
export function batchedScript<Reply>(
  link: Runner,
  name: ScriptName,
  binary = false,
): Batcher<ScriptCall, Reply> {
  return new Batcher((items) => link.run((client) => callForEach<Reply>(client, name, items, binary)), {
    weight: ITEMS_PER_CALL,
    weigh,
    inFlight: 4,
  });
}
