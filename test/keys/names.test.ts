import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import * as mini from 'zod/mini';
import { z as z3 } from 'zod/v3';
import { z as z40 } from 'zod40';
import { defineKey, definitionOf } from '../../src/keys/key.js';

const namingOf = (params?) => definitionOf(defineKey('user:{id}', { ttl: '1m', params })).naming;
const withId = (id) => z.object({ id });

describe("the string '42'", () => {
  test.for([
    ['no schema', undefined, undefined],
    ['a string', withId(z.string()), undefined],
    ['an enum', withId(z.enum(['42'])), undefined],
    ['a default', withId(z.string().default('1')), "user:'42"],
    ['a readonly object', withId(z.string()).readonly(), "user:'42"],
    ['a nullable string', withId(z.string().nullable()), "user:'42"],
    ['a union of strings', withId(z.union([z.literal('42'), z.uuid()])), "user:'42"],
    ['a union of objects', z.union([withId(z.uuid()), withId(z.string())]), "user:'42"],
    ['a transform into a string', withId(z.any().transform(String).pipe(z.string())), "user:'42"],
    ['zod 4.0', z40.object({ id: z40.string() }), "user:'42"],
    ['zod 3', z3.object({ id: z3.string() }), "user:'42"],
    ['zod mini', mini.object({ id: mini.optional(mini.string()) }), "user:'42"],
  ] as const)('is user:42 under %s', ([, schema, released]) => {
    const naming = namingOf(schema);
    const params = naming.parse({ id: '42' });

    expect(naming.name(params)).toBe('user:42');
    expect(naming.legacyName('user:42', params)).toBe(released);
    expect(naming.otherNames('user:42', params)).toEqual(["user:'42"]);
  });

  test.for([
    ['a union', z.union([z.string(), z.number()]), []],
    ['anything', z.unknown(), []],
    ['a transform', z.any().transform((id) => id), ['user:42']],
  ] as const)('is kept apart from 42 under %s', ([, id, droppedBySet]) => {
    const naming = namingOf(withId(id));

    expect([naming.name({ id: '42' }), naming.name({ id: 42 })]).toEqual(["user:'42", 'user:42']);
    expect(naming.otherNames("user:'42", { id: '42' })).toEqual(['user:42']);
    expect(naming.otherNames("user:'42", { id: '42' }, true)).toEqual(droppedBySet);
  });
});

test("'null' is quoted where null may stand", () => {
  expect(namingOf(withId(z.string().nullable())).name({ id: 'null' })).toBe("user:'null");
});

test.for([
  ['user:42', { id: '42' }, true],
  ["user:'42", { id: '42' }, true],
  ["user:'42", { id: 42 }, false],
  ['user:43', { id: '42' }, false],
  ['user:42', { id: '42', page: 2 }, false],
  ['user:42', { id: {} }, false],
] as const)('whether %s is spelled by %o', ([name, params, spelled]) => {
  expect(namingOf().spells(name, params)).toBe(spelled);
});

test.for([
  ['an object schema', z.looseObject({ id: z.date() })],
  ['a schema that passes its input through', z.custom(() => true)],
] as const)('parsed params keep what they were at the call, under %s', ([, schema]) => {
  const simple = () => ({ id: new Date(1), page: 1 });
  const nested = () => ({
    id: new Date(1),
    page: 1,
    filter: { days: [new Date(2)], bytes: Buffer.from('a') },
  });
  const [one, other] = [simple(), nested()];
  const parsed = [one, other].map((input) => namingOf(schema).parse(input));

  for (const input of [one, other]) input.id.setTime(input.page++ + 9);
  other.filter.days[0].setTime(9);
  other.filter.bytes.fill(0);

  expect(parsed).toStrictEqual([simple(), nested()]);
});
