import { hash } from 'node:crypto';
import { types } from 'node:util';
import type { Definition } from '../keys/key.js';
import type { Params } from '../keys/params.js';

/** Ends a function that follows a placeholder for ever, such as up a chain of parents. */
const MAX_STEPS = 1000;

const signatures = new WeakMap<Definition, string>();

/**
 * Tells tags functions apart by what they do, so that a bundler's names make no difference: the function runs
 * once on placeholders, and the fields that it reads and the tags that it returns are hashed. A branch that
 * this run does not take goes unseen. Empty for a key without tags.
 */
export function tagsSignature(definition: Definition): string {
  return signatures.getOrInsertComputed(definition, () =>
    definition.tags ? digest(behaviourOf(definition.tags)) : '',
  );
}

/** Changes with the function's behaviour or its text. That is reason to check entries, never to drop them. */
export function tagsRevision(definition: Definition): string {
  return `${tagsSignature(definition)} ${digest(String(definition.tags))}`;
}

function digest(text: string): string {
  return hash('sha256', text, 'base64url').slice(0, 12);
}

function behaviourOf(tags: NonNullable<Definition['tags']>): string {
  const fieldsRead = new Set<string>();
  let steps = 0;

  const placeholder = (path: string): unknown => {
    if (++steps > MAX_STEPS) throw new RangeError('The tags function does not end');
    const describe = (argument: unknown): string =>
      typeof argument === 'function' && !types.isProxy(argument)
        ? String(argument(placeholder(`${path}[]`)))
        : String(argument);
    return new Proxy(() => {}, {
      get(_target, field) {
        if (field === Symbol.toPrimitive) return () => `<${path}>`;
        if (field === Symbol.iterator) return () => [placeholder(`${path}[]`)].values();
        fieldsRead.add(`${path}.${String(field)}`);
        return placeholder(`${path}.${String(field)}`);
      },
      apply: (_target, _this, args: unknown[]) =>
        placeholder(`${path}(${digest(args.map(describe).join())})`),
    });
  };

  let returned: string[] | undefined;
  try {
    returned = [...(tags(placeholder('params') as Params, placeholder('value')) as unknown[])].map(String);
  } catch {
    // What it read until then still counts. The error's text would hold the bundler's names.
  }
  return JSON.stringify([tags.length === 1, [...fieldsRead].sort(), returned?.sort()]);
}
