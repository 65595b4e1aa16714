import { once } from 'node:events';
import { createRequire } from 'node:module';
import { createServer } from 'node:net';
import { runInNewContext } from 'node:vm';
import { Decimal128, deserialize, ObjectId, serialize } from 'bson';
import { buildSync } from 'esbuild';
import { defineKey, defineType } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import pg from 'pg';
import postgres from 'postgres';
import { describe, expect, onTestFinished, vi } from 'vitest';
import { definitionOf } from '../../src/keys/key.js';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';

const valuesOf = (types = []) => definitionOf(defineKey('row', { ttl: '1m', types })).values;
const roundTrip = (value, types?) => valuesOf(types).decode(valuesOf(types).encode(value), 0);

/** Answers any query with one row in PostgreSQL's protocol, so that a real driver makes the values. */
async function serveRow(columns: [name: string, typeOid: number, text: string][]) {
  const int = (value, bytes) => Buffer.from(value.toString(16).padStart(2 * bytes, '0'), 'hex');
  const message = (type, ...parts) => {
    const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
    return Buffer.concat([Buffer.from(type), int(body.length + 4, 4), body]);
  };
  const count = int(columns.length, 2);
  const result = Buffer.concat([
    message(
      'T',
      count,
      ...columns.flatMap(([name, oid]) => [`${name}\0`, int(0, 6), int(oid, 4), int(0, 8)]),
    ),
    message('D', count, ...columns.flatMap(([, , text]) => [int(text.length, 4), text])),
    message('C', 'SELECT 1\0'),
  ]);
  const server = createServer((socket) =>
    socket.on('data', ([type]) => {
      if (type === 'X'.charCodeAt(0)) socket.end();
      else socket.write(Buffer.concat([type === 0 ? message('R', int(0, 4)) : result, message('Z', 'I')]));
    }),
  ).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return `postgres://shop@127.0.0.1:${server.address().port}/shop`;
}

const COLUMNS = [
  ['id', 23, '7'],
  ['at', 1184, '2031-05-06 07:08:09.123+00'],
  ['poster', 17, '\\x00ff'],
  ['cast', 3802, '{"lead":["Helm"]}'],
  ['length', 1186, '02:33:00'],
];

const objectId = defineType(ObjectId, {
  name: 'ObjectId',
  encode: (id) => id.toHexString(),
  decode: (hex) => new ObjectId(hex),
});
const decimal = defineType(Decimal128, {
  name: 'Decimal128',
  encode: String,
  decode: (text) => new Decimal128(text),
});

describe('what a driver returns is stored', () => {
  test('pg, with its interval', async () => {
    const client = new pg.Client(await serveRow(COLUMNS));
    await client.connect();
    const { rows } = await client.query('select');
    await client.end();
    const Interval = rows[0].length.constructor;
    const interval = defineType(Interval, {
      name: 'interval',
      encode: (value) => ({ ...value }),
      decode: (fields) => Object.assign(new Interval(''), fields),
    });

    expect(roundTrip(rows, [interval])).toStrictEqual(rows);
    expect(roundTrip(rows, [interval])[0].length.toISOString()).toBe('P0Y0M0DT2H33M0S');
    expect(() => roundTrip(rows)).toThrow(
      /value\[0\]\.length is an instance of PostgresInterval.*defineType/,
    );
  });

  test('postgres.js, whose list becomes a plain array', async () => {
    const sql = postgres(await serveRow(COLUMNS), { fetch_types: false, max: 1 });
    const rows = await sql`select`.simple();
    await sql.end();

    expect(rows.constructor).not.toBe(Array);
    expect(rows[0].at).toEqual(new Date('2031-05-06T07:08:09.123Z'));
    expect(roundTrip(rows)).toStrictEqual([...rows]);
    expect(roundTrip({ rows, zero: -0 })).toStrictEqual({ rows: [...rows], zero: -0 });
  });

  test('bson, on a miss and on a hit', async ({ rig }) => {
    const items = [{ _id: new ObjectId(), price: new Decimal128('9.50'), at: new Date(5) }];
    const order = deserialize(serialize({ _id: new ObjectId(), items }));
    const key = defineKey('order', { ttl: '1m', wait: '20s', types: [objectId, decimal] });
    await rig.worker([defineHandler(key, { load: () => order })]);
    const reader = rig.reader();

    expect([await reader.get(key), await reader.get(key)]).toStrictEqual([order, order]);
  });
});

describe('a custom type', () => {
  class Link {
    constructor(readonly to: unknown) {}
  }
  class Shortcut extends Link {}
  const options = { name: 'link', encode: (link) => link.to, decode: (to) => new Link(to) };
  const link = defineType(Link, options);
  const shortcut = defineType(Shortcut, { ...options, name: 'shortcut', decode: (to) => new Shortcut(to) });

  test.for([1, -0])('serves at any depth, beside %d', (number) => {
    const id = new ObjectId();
    const lookalike = new Map([['link', 1]]);
    const value = new Link([
      number,
      lookalike,
      new Map([[id, new Set([new Shortcut({ id })])]]),
      new Uint8Array(1),
    ]);

    expect(roundTrip(value, [link, shortcut, objectId])).toStrictEqual(value);
  });

  test('that a reader lacks is an error that names it', async () => {
    const body = valuesOf([link]).encode([new Link(1)]);

    expect(await failureOf(() => valuesOf().decode(body, 0))).toMatchObject(
      coded('SCHEMA_MISMATCH', '"link"'),
    );
  });

  test.for([
    ['throws', () => JSON.parse('{'), /value\.a is a link whose encode threw/],
    ['gives the instance back', (same) => same, /value\.a is a circular/],
    ['gives another without end', () => new Link(1), /100 levels/],
  ] as const)('whose encode %s is refused with the path', ([, encode, message]) => {
    expect(() => roundTrip({ a: new Link(1) }, [defineType(Link, { ...options, encode })])).toThrow(message);
  });

  test.for([
    ['no class', () => defineType(() => {}, options), 'class'],
    ['no name', () => defineType(Link, { ...options, name: '' }), 'name'],
    ['a bare class', () => valuesOf([Link]), 'defineType'],
    ['one name twice', () => valuesOf([link, defineType(Shortcut, options)]), 'one name'],
  ] as const)('with %s is refused at its definition', async ([, define, named]) => {
    expect(await failureOf(define)).toMatchObject(coded('INVALID_CONFIG', named));
  });
});

describe("under an application's tests", () => {
  test.for([
    ['fake timers', () => vi.useFakeTimers()],
    ['a system time', () => vi.setSystemTime(5)],
  ] as const)('a Date that was made with %s is stored, then and later', ([, fake]) => {
    onTestFinished(() => void vi.useRealTimers());
    const real = new Date(1);
    fake();
    const value = [real, new Date(2)];

    expect(roundTrip(value).map((date) => date instanceof Date && date.getTime())).toEqual([1, 2]);
    vi.useRealTimers();
    expect(roundTrip(value)).toStrictEqual([new Date(1), new Date(2)]);
  });

  test('in a realm of its own, as Jest makes, every value comes back in that realm', () => {
    const entryPoints = ['src/entries/values.ts'];
    const [bundle] = buildSync({ entryPoints, bundle: true, platform: 'node', write: false }).outputFiles;
    const program = `(() => { ${bundle.text} })();
      const row = new module.exports.Values('row');
      const made = () => [{}, [], new Date(1), new Map(), new Set(), new Uint8Array(1)];
      const classes = [Object, Array, Date, Map, Set, Uint8Array];
      [made(), [...made(), -0], foreign].flatMap((value) => {
        const back = row.decode(row.encode(value), 0);
        return classes.map((type, index) => back[index] instanceof type);
      }).join();`;
    const foreign = [{}, [], new Date(1), new Map(), new Set(), new Uint8Array(1)];
    const globals = { module: {}, require: createRequire(import.meta.url), Buffer, process, foreign };

    expect(runInNewContext(program, globals)).toBe(Array(18).fill(true).join());
  });
});
