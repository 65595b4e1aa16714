import { expect, test } from 'vitest';
import { freezeOrCopy } from '../../../src/reader/local/sharing.js';

const at = () => new Date(5);

/** Every object in it that a caller could change. */
function mutableParts(value: unknown): object[] {
  if (typeof value !== 'object' || value === null) return [];
  const inner =
    value instanceof Map || value instanceof Set ? [...value.entries()].flat() : Object.values(value);
  return [...(Object.isFrozen(value) ? [] : [value]), ...inner.flatMap(mutableParts)];
}

test.for<[string, () => unknown]>([
  ['a Date', at],
  ['a row', () => ({ id: 1, at: at(), cast: [{ name: 'a' }] })],
  [
    'rows of one shape but other types',
    () => [
      { a: at(), b: null },
      { a: null, b: at() },
    ],
  ],
  ['names that look like code', () => ({ '"]; throw 1; //': at(), '\u2028\\': 1, 7: at() })],
  ['names that every object inherits', () => ({ ['__proto__']: at(), toString: at() })],
  [
    'an object keyed by ids',
    () => Object.fromEntries(Array.from({ length: 200 }, (_, id) => [`id${id}`, at()])),
  ],
  [
    'collections',
    () =>
      new Map<unknown, unknown>([
        [at(), new Set([{ at: at() }])],
        [1, { plain: true }],
      ]),
  ],
  ['bytes', () => ({ buffer: Buffer.from('abc'), floats: new Float32Array([1, 2]) })],
])('callers get equal values that share nothing which can change: %s', ([, make]) => {
  const value = make();
  const copier = freezeOrCopy(value);
  const [first, second] = [copier?.(value), copier?.(value)];

  expect(first).toStrictEqual(make());
  const others = new Set([...mutableParts(value), ...mutableParts(second)]);
  expect(mutableParts(first).filter((part) => others.has(part))).toEqual([]);
});
