import { pino } from 'pino';
import { findKey } from '../admin/keys/find-key.js';
import { paramsFromJson } from '../admin/keys/json-form.js';
import { Operator } from '../admin/operator.js';
import { definitionOf } from '../keys/key.js';
import type { KeyMatch } from '../keys/key-text.js';
import type { WorkerDefinition } from '../worker/definition.js';
import { connectionOf } from './connection.js';
import { loadDefinition } from './entry.js';
import { FAILURE } from './exit-codes.js';
import type { KeyFlags, OperatorFlags } from './options.js';
import { print } from './output.js';

/** What a command found or did, for programs and for people. */
export interface Answer {
  readonly json: unknown;
  readonly lines: readonly string[];
  readonly failed?: boolean;
}

type Action = (operator: Operator) => Promise<Answer>;

/** Runs an action that needs only Redis, and prints its answer. */
export async function withFleet(flags: OperatorFlags, action: Action): Promise<void> {
  await operate(flags, flags.entry ? await loadDefinition(flags.entry) : undefined, action);
}

/** The same, with the keys of the entry file. Its `setup` is not run. */
export async function withKeys(flags: OperatorFlags, action: Action): Promise<void> {
  await operate(flags, await loadDefinition(flags.entry || undefined), action);
}

/** Traces keys as they are typed. Bad flags throw here, and so once for a whole list of keys. */
export function keyFinder(operator: Operator, flags: KeyFlags): (key: string) => Promise<KeyMatch> {
  const params = flags.params === undefined ? undefined : paramsFromJson(flags.params);
  return (key) => findKey(operator, { key, pattern: flags.pattern, version: flags.keyVersion, params });
}

async function operate(
  flags: OperatorFlags,
  entry: WorkerDefinition | undefined,
  action: Action,
): Promise<void> {
  const operator = new Operator(
    {
      ...connectionOf(flags, entry),
      // Includes connecting, perhaps through a tunnel, to a Redis that is having a bad night.
      redisTimeout: entry?.redisTimeout ?? '5s',
      logger: pino({ level: 'silent' }),
    },
    entry?.handlers.map(({ key }) => definitionOf(key)),
  );
  try {
    const { json, lines, failed } = await action(operator);
    print(flags.json ? [JSON.stringify(json)] : lines);
    if (failed) process.exitCode = FAILURE;
  } finally {
    await operator.close();
  }
}
