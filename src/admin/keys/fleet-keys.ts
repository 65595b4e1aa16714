import { ForewarmError } from '../../errors.js';
import type { Definition } from '../../keys/key.js';
import type { KeyMatch } from '../../keys/key-text.js';
import type { Operator } from '../operator.js';
import { findKey, type KeyQuery } from './find-key.js';

/** Like `findKey`, for the keys of any worker. Never read through the match: a stand-in cannot check a value. */
export async function findFleetKey(operator: Operator, query: KeyQuery): Promise<KeyMatch> {
  return findKey(operator, query, await fleetDefinitions(operator, query));
}

/** The operator's own definitions, and stand-ins for the rest of the fleet's. */
export async function fleetDefinitions(
  { definitions: own, standIns }: Operator,
  { pattern, version }: Omit<KeyQuery, 'key'>,
): Promise<Definition[]> {
  // Our own keys can be invalidated while the queues' Redis is down.
  const others = await standIns.all().catch((error) => (own.length > 0 ? [] : Promise.reject(error)));
  // During a deploy, another version or a renamed field fits the same text. Ours is meant, unless the query says.
  const fitsAlike = (a: Definition, b: Definition): boolean =>
    version !== undefined
      ? a.id === b.id
      : pattern !== undefined
        ? a.pattern === b.pattern
        : outline(a) === outline(b);
  return [...own, ...others.filter((other) => !own.some((ours) => fitsAlike(ours, other)))];
}

/** The highest version first. Throws `INVALID_PARAMS` if there is none. */
export function definitionsOfPattern(
  definitions: readonly Definition[],
  pattern: string,
  version: number | undefined,
): [Definition, ...Definition[]] {
  const [highest, ...lower] = definitions
    .filter((each) => each.pattern === pattern && each.version === (version ?? each.version))
    .sort((a, b) => b.version - a.version);
  if (highest) return [highest, ...lower];
  const known = definitions.map((each) => `${each.pattern} v${each.version}`).join(', ');
  throw new ForewarmError(
    'INVALID_PARAMS',
    `There is no pattern ${pattern}${version ? ` v${version}` : ''}. There are: ${known}`,
  );
}

function outline({ pattern }: Definition): string {
  return pattern.replace(/\{\w+\}/g, '{}');
}

/** A stand-in takes params that the real schema would refuse, so it may refresh only a key that has been seen. */
export async function refreshFleetKey(operator: Operator, query: KeyQuery): Promise<string> {
  const { definition, input, name } = await findFleetKey(operator, query);
  if (!operator.definitions.includes(definition)) {
    const [{ bytes }, ranked] = await Promise.all([
      operator.inspection.inspect(operator.connections.names.entries(definition)(name)),
      operator.topKeys.detailsOf(definition.slug, name),
    ]);
    if (bytes === 0 && ranked === undefined) {
      throw new ForewarmError(
        'INVALID_PARAMS',
        `${name} is not cached and has not been read lately. Only a worker that serves ${definition.pattern} can check its params`,
      );
    }
  }
  await operator.reader.refresh(definition, input);
  return name;
}
