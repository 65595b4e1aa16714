import type { Definition } from '../keys/key.js';
import type { Params } from '../keys/params.js';
import { ANY_TAG, explicitTag, tagsOf } from '../keys/tags.js';

/*
 * A value inherits three kinds of tags from each value that it is made from, and all that those inherited.
 * They name no version, so a write to any version of an input reaches it.
 */

export interface KeyTarget {
  readonly definition: Definition;
  readonly name: string;
  /** Known where the caller named the key, which can then be reloaded. */
  readonly params?: Params;
}

/** What a write changes: one key, a whole pattern, or whatever has a tag. */
export type Target =
  KeyTarget | { readonly definition: Definition; readonly name?: undefined } | { readonly tag: string };

export function keyTag(fingerprint: string, name: string): string {
  return `k:${fingerprint}:${name}`;
}

export function patternTag(fingerprint: string): string {
  return `p:${fingerprint}`;
}

export function tagOf(target: Target): string {
  if ('tag' in target) return explicitTag(target.tag);
  const { fingerprint } = target.definition.syntax;
  return target.name === undefined ? patternTag(fingerprint) : keyTag(fingerprint, target.name);
}

/** The tags by which a write to `target` reaches a value. Every tag takes `ANY_TAG` with it. */
export function tagsReachedBy(target: Target): string[] {
  return 'tag' in target ? [tagOf(target), explicitTag(ANY_TAG)] : [tagOf(target)];
}

/** The tags that a key has whatever its value. */
export function tagsOfKey({ definition, name }: KeyTarget): string[] {
  return [tagOf({ definition, name }), tagOf({ definition })];
}

/** Every tag that reaches an entry, which is what a value made from it inherits. */
export function tagsOfEntry(
  definition: Definition,
  name: string,
  params: Params,
  value: unknown,
  inherited: readonly string[],
): string[] {
  let own: readonly string[];
  try {
    own = tagsOf(definition, params, value);
  } catch {
    own = [ANY_TAG];
  }
  return [...tagsOfKey({ definition, name }), ...own.map(explicitTag), ...inherited];
}

export function parseInheritedTag(
  inherited: string,
): { readonly fingerprint: string; readonly name?: string } | { readonly tag: string } {
  const [, kind, fingerprint = '', name = ''] = /^([kp]):([^:]+):?(.*)$/s.exec(inherited) ?? [];
  if (kind === undefined) return { tag: inherited.slice(explicitTag('').length) };
  return kind === 'k' ? { fingerprint, name } : { fingerprint };
}
