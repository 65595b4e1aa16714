import type { KeyMatch } from '../../keys/key-text.js';
import type { Duration } from '../../options.js';
import type { Operator } from '../operator.js';
import { toJsonForm } from './json-form.js';

/** Reads as the application would. `wait` is as it was typed, and the reader checks it. */
export async function readKey({ reader }: Operator, match: KeyMatch, wait: string | undefined) {
  const options = { wait: wait === '0' ? 0 : (wait as Duration | undefined) } as const;
  const entry = await reader.getEntry(match.definition, match.input, options);
  return { entry, json: { key: match.name, ...entry, value: toJsonForm(entry.value ?? null) } };
}
