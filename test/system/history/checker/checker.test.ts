import { describe, expect, test } from 'vitest';
import { Checker } from './checker.js';
import { type HistoryRecord, type Load, type Read, scopes, type Violation, type Write } from './records.js';

const slot = { pattern: 'item', id: 1, version: 1 };
const KEY = scopes.key(slot);
const REJECTED = { failure: { kind: 'coded', detail: 'REDIS_UNAVAILABLE' } } as const;

function load(value: string | null, began: number, ended: number, more?: Partial<Load>): Load {
  const offer = { ...(more?.slot ?? slot), value, tags: ['red'] };
  return { type: 'load', process: 'worker', slot, offer, began, ended, landed: ended + 1, ...more };
}

function read(value: string | null, began: number, more?: Partial<Read>): Read {
  const call = { process: 'reader', method: 'get', limit: 500, began, ended: began + 1 };
  return { type: 'read', ...call, answers: [{ ...slot, value }], ...more };
}

function write(scope: string | undefined, began: number, ended: number, more?: Partial<Write>): Write {
  return { type: 'write', process: 'writer', method: 'write', limit: 500, scope, began, ended, ...more };
}

function set(value: string, began: number, ended: number, more?: Partial<Write>): Write {
  return write(KEY, began, ended, { offer: { ...slot, value, tags: [] }, ...more });
}

function loss(began: number, pattern?: string): HistoryRecord {
  return { type: 'lease-loss', began, ended: began + 1, pattern };
}

function start() {
  const violations: Violation[] = [];
  return {
    violations,
    checker: new Checker({ item: { maxAge: 1000 } }, (found) => violations.push(found)),
  };
}

/** The guarantees that a history breaks. The order in which its records arrive must not matter. */
function broken(history: HistoryRecord[]): number[] {
  const [forwards = [], backwards] = [history, history.toReversed()].map((records) => {
    const { checker, violations } = start();
    for (const record of records) checker.add(record);
    checker.advance(Infinity);
    return violations.map(({ guarantee }) => guarantee);
  });
  expect(backwards).toEqual(forwards);
  return forwards;
}

type Case = [name: string, history: HistoryRecord[], guarantees: number[]];

function cases(list: Case[]): void {
  for (const [name, history, guarantees] of list) {
    test(`${guarantees.length > 0 ? 'catches' : 'allows'} ${name}`, () => {
      expect(broken(history)).toEqual(guarantees);
    });
  }
}

describe('one load at a time', () => {
  const overlap = [load('a', 0, 10), load('b', 5, 15)];
  cases([
    ['loads in turn', [load('a', 0, 10), load('b', 11, 15)], []],
    ['an overlap', overlap, [1]],
    [
      'an overlap of two versions',
      [load('a', 0, 10), load('b', 5, 15, { slot: { ...slot, version: 2 } })],
      [],
    ],
    ['an overlap after a timeout', [load('a', 0, 10, { aborted: 4 }), load('b', 5, 15)], []],
    ['an overlap before a timeout', [load('a', 0, 10, { aborted: 6 }), load('b', 5, 15)], [1]],
    ['an overlap after a lost lease', [...overlap, loss(2), read('b', 20)], []],
    ["an overlap after another pattern's lost lease", [...overlap, loss(2, 'other')], [1]],
    ['an overlap long after a lost lease', [...overlap, loss(-5000)], [1]],
    ['writes by both overlapping loads', [...overlap, loss(2), read('a', 12), read('b', 20)], [1]],
    [
      'an answer to its own reader from a load without a lease',
      [...overlap, loss(2), read('a', -1, { ended: 12 }), read('b', 20)],
      [],
    ],
    ['a late result that is served', [load('a', 0, 10, { aborted: 4 }), read('a', 20)], [1]],
  ]);
});

describe('invalidation reaches through inputs', () => {
  const at = (id: number) => ({ ...slot, id });
  const made = (id: number, input: string | null, began: number): Load => {
    const inputs = [{ ...at(id - 1), value: input }];
    return load('', began, began + 1, {
      slot: at(id),
      offer: { ...at(id), value: `made${id}`, tags: [], inputs },
    });
  };
  const readOf = (id: number) => read('', 50, { answers: [{ ...at(id), value: `made${id}` }] });
  const chain = [load('a', 0, 1), made(2, 'a', 10), made(3, 'made2', 20)];
  cases([
    ['a chain that nothing changed', [...chain, readOf(3)], []],
    ["a value made from an invalidated key's", [...chain, write(KEY, 30, 31), readOf(2)], [3]],
    ['the same two levels up', [...chain, write(KEY, 30, 31), readOf(3)], [3]],
    ["the same for the input's tag", [...chain, write(scopes.tag('red'), 30, 31), readOf(3)], [3]],
    ['the same though its own load began during the call', [...chain, write(KEY, 5, 31), readOf(3)], [3]],
    [
      'the same for an absent input',
      [load(null, 0, 1), made(2, null, 10), write(KEY, 30, 31), readOf(2)],
      [3],
    ],
    ['an input that was loaded after the call began', [...chain, write(KEY, -1, 31), readOf(3)], []],
  ]);
});

describe('invalidation wins', () => {
  const old = load('a', 0, 10);
  const invalidation = write(KEY, 5, 6);
  cases([
    ['a load that outlives an invalidation of its key', [old, invalidation, read('a', 20)], [3]],
    ['the same for its tag', [old, write(scopes.tag('red'), 5, 6), read('a', 20)], [3]],
    ['the same for its pattern', [old, write(scopes.all('item'), 5, 6), read('a', 20)], [3]],
    ['the same for a set', [old, set('b', 5, 6), read('a', 20)], [3]],
    [
      'the same from the next version',
      [old, write(scopes.key({ ...slot, version: 2 }), 5, 6), read('a', 20)],
      [3],
    ],
    ['a value without the invalidated tag', [old, write(scopes.tag('blue'), 5, 6), read('a', 20)], []],
    ['an old value after a refresh', [old, write(undefined, 5, 6), read('a', 20)], []],
    ['an old value after a rejected call', [old, write(KEY, 5, 6, REJECTED), read('a', 20)], []],
    ['a read that began during the call', [old, write(KEY, 15, 21), read('a', 20, { ended: 30 })], []],
    ['a load that began during the call', [old, write(KEY, -1, 6), read('a', 20)], []],
    [
      'an old value behind a slower, earlier call',
      [old, invalidation, write(KEY, -1, 9), read('a', 20)],
      [3],
    ],
    ['a set that survives a later write', [set('a', 0, 4), invalidation, read('a', 20)], [3]],
    ['a set that survives an overlapping write', [set('a', 0, 5.5), invalidation, read('a', 20)], []],
    ['a rejected set that applies late', [set('a', 0, 4, REJECTED), invalidation, read('a', 20)], []],
    ['an old "absent"', [load(null, 0, 10), invalidation, read(null, 20)], [3]],
    ['a new "absent"', [load(null, 0, 10), invalidation, load(null, 12, 14), read(null, 20)], []],
    [
      'an "absent" that is loaded only later',
      [load(null, 0, 10), invalidation, read(null, 20), load(null, 30, 34)],
      [3],
    ],
    [
      'a local copy, at once',
      [old, invalidation, read('a', invalidation.ended + 0.1, { fromMemory: true })],
      [3],
    ],
  ]);
});

describe('age is bounded', () => {
  cases([
    ['a value at its greatest age', [load('a', 0, 10), read('a', 1011)], []],
    ['a value past it', [load('a', 0, 10), read('a', 1020)], [4]],
    ['a set value past it', [set('a', 0, 10), read('a', 1020)], [4]],
    ['an "absent" past it', [load(null, 0, 10), read(null, 1020)], [4]],
    ['a value from nowhere', [read('a', 0)], [4]],
    ["another version's value", [load('a', 0, 10, { slot: { ...slot, version: 2 } }), read('a', 20)], [4]],
  ]);
});

describe('every call settles', () => {
  const failing = (kind: 'coded' | 'uncoded' | 'unsettled') =>
    write(KEY, 0, 1, { failure: { kind, detail: '' } });
  cases([
    ['a coded error', [failing('coded')], []],
    ['an error without a code', [failing('uncoded')], [6]],
    ['a call that hangs', [failing('unsettled')], [6]],
    ['a call past its deadline', [read('a', 0, { answers: [], ended: 700 })], [6]],
    [
      'a call that was late for want of a core',
      [read('a', 0, { answers: [], ended: 700, starved: 150 })],
      [],
    ],
    [
      'a call that was later than that explains',
      [read('a', 0, { answers: [], ended: 700, starved: 50 })],
      [6],
    ],
  ]);
});

describe('a history that arrives in parts', () => {
  test('holds a read until the load that it waited for has arrived', () => {
    const { checker, violations } = start();
    checker.add(read('a', 0, { ended: 20 }));
    checker.advance(5);
    checker.add(load('a', 5, 15));
    checker.advance(30);
    expect(violations).toEqual([]);
  });

  test('reports the offending calls as soon as the horizon passes them', () => {
    const { checker, violations } = start();
    const history = [load('a', 0, 10), write(KEY, 5, 6), read('a', 20)];
    for (const record of history) {
      checker.add(record);
      checker.advance(record.began + 2);
    }
    expect(violations).toMatchObject([{ guarantee: 3, records: history }]);
  });
});
