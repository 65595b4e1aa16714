import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { z } from 'zod';
import { csvKeys } from '../../src/cli/key-list/csv.js';
import { definitionOf } from '../../src/keys/key.js';
import { test } from '../support/fixture.js';
import { item, note, operatorOf } from './shop.js';

const sku = defineKey('sku:{shopId}:{id}', {
  ttl: '1m',
  params: z.object({ shopId: z.string(), id: z.int(), since: z.date().optional() }),
});

/** Each row's params, or its problem. */
async function rowsOf(csv: string): Promise<unknown[]> {
  async function* lines() {
    for (const [index, text] of csv.split('\n').entries()) yield { number: index + 1, text };
  }
  const rows: unknown[] = [];
  for await (const { line, match } of csvKeys(lines(), definitionOf(sku), {})) {
    try {
      const { definition, input } = await match();
      rows.push(definition.naming.parse(input));
    } catch (error) {
      rows.push(`line ${line}: ${(error as Error).message}`);
    }
  }
  return rows;
}

test.for([
  'shopId,id\n007,1',
  'Name,ID,Shop ID\n"Tea, ""green""\nin a tin",1,007',
  'Export of Monday\n\nshop_id;price;id\n007;1,50;1\n;;',
  'ID\tSHOPID\n 01 \t007\nID\tSHOPID',
  'shopId,id,since,\n"007",1.0,',
])('the header says where the params are: %j', async (csv) => {
  expect(await rowsOf(csv)).toEqual([{ shopId: '007', id: 1 }]);
});

test('a column may hold a param that the pattern does not name', async () => {
  expect(await rowsOf('since,shopId,id\n1970-01-01,a,1')).toEqual([
    { shopId: 'a', id: 1, since: new Date(0) },
  ]);
});

test.for([
  ['a,b,1', 'It has 3 cells, and the header has 2'],
  ['a', 'It has 1 cells'],
  [',1', 'shopId'],
  ['a,9007199254740993', 'id'],
  ['1.23457E+11,1', 'shopId: a spreadsheet has rounded it'],
])('the row %j names no key', async ([row, problem]) => {
  expect(await rowsOf(`shopId,id\n\n${row}`)).toEqual([expect.stringMatching(`^line 3: .*${problem}`)]);
});

test.for([
  ['shop,id\na,1', 'a column for each of: shopId, id. The input begins: shop,id'],
  ['shopId,id,ID\na,1,2', 'names id in columns 2 and 3'],
  ['shopId,id\n"a,1\nb,2', 'not CSV'],
])('%j is refused as a whole', async ([csv = '', problem]) => {
  await expect(rowsOf(csv)).rejects.toThrow(problem);
});

test('invalidate takes a list or an export, and counts what it removed', async ({ rig }) => {
  await rig.worker([defineHandler(item, { load: () => null })]);
  const reader = rig.reader();
  const ids = ['1', '2', '3', '4'].map((id) => ({ id }));
  for (const params of ids) await reader.set(item, params, 'old');
  await reader.set(note, { title: 'a' }, 'old');
  const { run } = operatorOf(rig);

  // Before the others: the reload stores absent entries, which any tag removes.
  const tag = await run(['invalidate', '--tag', 'itmes']);
  const [list, csv] = await Promise.all([
    run(['invalidate', '--json'], { input: 'nope\nitem:1\nnote:a\nitem:9\n' }),
    run(['invalidate', '--reload', '--csv', '--pattern', 'item:{id}'], {
      input: '\ufeffName,ID\r\nx,2\r\ny,3\r\n',
    }),
  ]);
  expect(list).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^line 1: nope matches no pattern.*\n$/),
  });
  expect(JSON.parse(list.stdout)).toEqual({ invalidated: { keys: 3 }, removed: 2, reloaded: 0, rejected: 1 });
  expect(csv).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Invalidated 2 keys: /) });
  expect(tag).toMatchObject({
    stdout: expect.stringContaining('0 removed'),
    stderr: expect.stringContaining('no entry is tagged itmes'),
  });
  expect(await reader.getMany(item, ids)).toEqual([undefined, undefined, undefined, 'old']);
});

test('a wrong file gets one message', async ({ rig }) => {
  expect(await operatorOf(rig).run(['warm'], { input: 'id,name\n'.repeat(5000) })).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/^error: No key in the 1000 lines read. At line 1: .*add --csv.*\n$/),
  });
});
