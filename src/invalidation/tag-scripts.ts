import { randomInt } from 'node:crypto';
import type { Runner } from '../redis/connection.js';
import type { Connections } from '../redis/connections.js';
import { type Argument, runScript, type ScriptName } from '../redis/scripts.js';

/** A tag as the index spells it. With its length in front, no tag is the start of another. */
export type IndexedTag = string;

/** An entry's place under one tag, as it was listed. */
export interface Member {
  readonly member: string;
  readonly score: string;
}

export function ownTag(tag: string): IndexedTag {
  return `${tag.length}:${tag.toWellFormed()}`;
}

export function inheritedTag(tag: string): IndexedTag {
  return `~${ownTag(tag)}`;
}

export function entryKeyOf({ member }: Member): string {
  const colon = member.indexOf(':');
  return member.slice(colon + 1 + Number(member.slice(member.startsWith('~') ? 1 : 0, colon)));
}

/** Every tag script takes the index's keys, a candidate for a new epoch, and whether entries live elsewhere. */
export function runTagScript<Reply>(
  { names, apart }: Connections,
  runner: Runner,
  script: ScriptName,
  args: readonly Argument[],
): Promise<Reply> {
  return runScript(runner, script, {
    keys: names.tags,
    args: [randomInt(1, 2 ** 32), apart ? 1 : 0, ...args],
  });
}
