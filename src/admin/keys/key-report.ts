import { inheritedTagsOf, readHeader } from '../../entries/header.js';
import { messageOf } from '../../errors.js';
import { parseInheritedTag } from '../../invalidation/inherited-tags.js';
import type { KeyMatch } from '../../keys/key-text.js';
import { fingerprintOf } from '../../keys/pattern.js';
import { ANY_TAG, tagsOf } from '../../keys/tags.js';
import { handlersOf } from '../fleet/patterns.js';
import type { Operator } from '../operator.js';
import type { KeyQuery } from './find-key.js';
import { indexedTags } from './indexed-tags.js';
import { toJsonForm } from './json-form.js';
import { type KeyState, keyState } from './key-state.js';

export interface KeyReport extends KeyState {
  readonly origin: string;
  /** How many live workers serve it. Undefined while the queues' Redis is down. */
  readonly workers: number | undefined;
}

/** What takes the whole entry to tell. */
export interface KeyContents {
  /** Undefined if they cannot be told. */
  readonly tags: readonly string[] | undefined;
  /** The keys that it was made from, at any depth. A pattern is undefined if no process has announced it lately. */
  readonly inputs: readonly Pick<KeyQuery, 'key' | 'pattern'>[];
  /** As JSON text, cut short if it is long. Undefined if there is none. */
  readonly value: string | undefined;
  /** Why the value cannot be shown, if it cannot. */
  readonly problem?: string | undefined;
}

const MOST_VALUE_CHARACTERS = 50_000;

export async function keyReport(
  operator: Operator,
  { definition, input, name }: KeyMatch,
): Promise<KeyReport> {
  const { pattern, version, policy, naming } = definition;
  const origin = definition.origin.name;
  const [state, workers] = await Promise.all([
    keyState(operator, { key: name, pattern, version }, policy, naming.parse(input)),
    operator.fleet.workers().catch(() => undefined),
  ]);
  return { ...state, origin, workers: workers && handlersOf(workers, { pattern, version, origin }).length };
}

export async function keyContents(
  operator: Operator,
  { definition, input, name }: KeyMatch,
): Promise<KeyContents> {
  const entryKey = operator.connections.names.entries(definition)(name);
  const raw = await operator.inspection.read(entryKey);
  const header = raw && readHeader(raw);
  if (!header) return { tags: [], inputs: [], value: undefined };
  const isOwn = operator.definitions.includes(definition);
  let value: unknown;
  let problem: string | undefined;
  try {
    value = header.absent ? undefined : definition.values.decode(raw, header.bodyOffset);
  } catch (error) {
    problem =
      messageOf(error) + (isOwn ? '' : `. Open the page of a worker that serves ${definition.pattern}`);
  }
  const tags =
    isOwn && problem === undefined
      ? tagsOf(definition, definition.naming.parse(input), value).filter((tag) => tag !== ANY_TAG)
      : await indexedTags(operator.connections, entryKey);
  return {
    tags,
    inputs: await inputsOf(operator, raw),
    value: value === undefined ? undefined : excerpt(value),
    problem,
  };
}

async function inputsOf({ statistics }: Operator, raw: Buffer): Promise<KeyContents['inputs']> {
  const inherited = inheritedTagsOf(raw).map(parseInheritedTag);
  if (inherited.length === 0) return [];
  const patterns = new Map(
    (await statistics.knownKeys()).map(({ pattern }) => [fingerprintOf(pattern), pattern]),
  );
  return inherited.flatMap((tag) =>
    'name' in tag && tag.name ? [{ key: tag.name, pattern: patterns.get(tag.fingerprint) }] : [],
  );
}

function excerpt(value: unknown): string {
  const text = JSON.stringify(toJsonForm(value), null, 2);
  const beyond = text.length - MOST_VALUE_CHARACTERS;
  return beyond > 0 ? `${text.slice(0, MOST_VALUE_CHARACTERS)}\n… and ${beyond} more characters` : text;
}
