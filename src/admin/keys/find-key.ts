import { ForewarmError } from '../../errors.js';
import type { Definition } from '../../keys/key.js';
import { type KeyMatch, matchKey, matchOf } from '../../keys/key-text.js';
import { type Params, unpackParams } from '../../keys/params.js';
import type { Operator } from '../operator.js';

export interface KeyQuery {
  /** As people write it, such as `product:42`. */
  readonly key: string;
  /** Needed only where two patterns fit equally well. */
  readonly pattern?: string | undefined;
  /** Default: the highest. */
  readonly version?: number | undefined;
  /** The params that the pattern does not name. */
  readonly params?: Params | undefined;
}

const HASH = /#[\w-]{22}$/;

/** Traces a key's text to a definition and params. Throws `INVALID_PARAMS`, saying why it cannot. */
export async function findKey(
  operator: Operator,
  query: KeyQuery,
  definitions: readonly Definition[] = operator.definitions,
): Promise<KeyMatch> {
  if (!HASH.test(query.key)) return parseKey(definitions, query);
  // A hash cannot be undone, but the rankings know the params of every key that they list.
  for (const definition of ranked(definitions, query)) {
    const details = await operator.topKeys.detailsOf(definition.slug, query.key);
    const params = details && unpackParams(details.params);
    if (params && definition.naming.spells(query.key, params)) return matchOf(definition, params);
  }
  throw new ForewarmError(
    'INVALID_PARAMS',
    `The params behind the hash in ${query.key} are not known. Leave out the hash, and give the other params as JSON`,
  );
}

/** For a key without a hash. Of the patterns that fit, the one with the most literal text wins. */
export function parseKey(definitions: readonly Definition[], query: KeyQuery): KeyMatch {
  const { key, params = {} } = query;
  let best: KeyMatch | undefined;
  let refusal: { error: unknown; literal: number } | undefined;
  for (const definition of ranked(definitions, query)) {
    const literal = literalLength(definition);
    // `user:x:posts` with a bad id must not turn into the `user:{id}` of "x:posts".
    if (literal < (best ? literalLength(best.definition) : (refusal?.literal ?? 0))) break;
    if (definition.pattern === best?.definition.pattern) continue;
    let match: KeyMatch | undefined;
    try {
      match = matchKey(definition, key, params);
    } catch (error) {
      refusal ??= { error, literal };
    }
    if (match && best) {
      const patterns = `${best.definition.pattern} and ${definition.pattern}`;
      throw new ForewarmError('INVALID_PARAMS', `${key} fits both ${patterns}. Name the pattern`);
    }
    best ??= match;
  }
  if (best) return best;
  const known = [
    ...new Set(
      definitions.map(({ pattern, version }) => (query.version ? `${pattern} v${version}` : pattern)),
    ),
  ];
  const asked = [query.pattern, query.version && `v${query.version}`].filter(Boolean).join(' ');
  const list = known.slice(0, 10).join(', ') + (known.length > 10 ? ', …' : '');
  throw (
    refusal?.error ??
    new ForewarmError(
      'INVALID_PARAMS',
      `${key.slice(0, 200)} matches no pattern${asked && ` as ${asked}`}. There are: ${list}`,
    )
  );
}

function ranked(definitions: readonly Definition[], { key, pattern, version }: KeyQuery): Definition[] {
  return definitions
    .filter((each) => key.startsWith(each.syntax.head))
    .filter(
      (each) => (pattern ?? each.pattern) === each.pattern && (version ?? each.version) === each.version,
    )
    .sort((a, b) => literalLength(b) - literalLength(a) || b.version - a.version);
}

function literalLength({ syntax }: Definition): number {
  return syntax.placeholders.reduce((length, { tail }) => length + tail.length, syntax.head.length);
}
