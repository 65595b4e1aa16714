import type { InvalidationCounts } from '../../index.js';
import type { Definition } from '../../keys/key.js';
import type { KeyMatch } from '../../keys/key-text.js';
import type { Operator } from '../operator.js';
import { definitionsOfPattern } from './fleet-keys.js';

interface PatternInvalidation {
  readonly pattern: string;
  /** Default: every one that is defined. */
  readonly version: number | undefined;
  readonly reload: boolean;
}

export function invalidateKeys(
  { reader }: Operator,
  matches: readonly KeyMatch[],
  reload: boolean,
): Promise<InvalidationCounts> {
  return inTurn(new Set(matches.map(({ definition }) => definition)), (definition) => {
    const inputs = matches.filter((match) => match.definition === definition).map(({ input }) => input);
    return reader.invalidateMany(definition, inputs, { reload });
  });
}

export function invalidatePattern(
  { reader }: Operator,
  definitions: readonly Definition[],
  { pattern, version, reload }: PatternInvalidation,
): Promise<InvalidationCounts> {
  return inTurn(definitionsOfPattern(definitions, pattern, version), (definition) =>
    reader.invalidateAll(definition, { reload }),
  );
}

async function inTurn(
  definitions: Iterable<Definition>,
  invalidate: (definition: Definition) => Promise<InvalidationCounts>,
): Promise<InvalidationCounts> {
  const sum = { removed: 0, reloaded: 0 };
  for (const definition of definitions) {
    const { removed, reloaded } = await invalidate(definition);
    sum.removed += removed;
    sum.reloaded += reloaded;
  }
  return sum;
}
