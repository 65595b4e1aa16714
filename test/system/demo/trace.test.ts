import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { afterAll, expect, test } from 'vitest';
import { readTrace } from '../../../scripts/demo/trace.js';

const folder = mkdtempSync(join(tmpdir(), 'forewarm-trace-'));
afterAll(() => rmSync(folder, { recursive: true }));

function save(name: string, content: string | Buffer): string {
  const path = join(folder, name);
  writeFileSync(path, content);
  return path;
}

test.each<[string, string | Buffer]>([
  ['clean.txt', '7\n0\n7\n'],
  ['windows.txt', '\uFEFF7\r\n0\r\n7'],
  ['spaced.txt', '\n 7\n\n0\t\n7\n\n'],
  ['packed.txt.gz', gzipSync('\uFEFF7\r\n0\r\n7\r\n')],
])('%s gives its ids in order', async (name, content) => {
  expect(await readTrace(save(name, content))).toEqual([7, 0, 7]);
});

test.each(['mug', '-1', '1.5', '1e3', '2147483648'])('the line %s is refused by number', async (line) => {
  await expect(readTrace(save('bad.txt', `1\n\n${line}\n`))).rejects.toThrow(`line 3 is "${line}"`);
});

test('a trace without ids is refused', async () => {
  await expect(readTrace(save('empty.txt', '\n'))).rejects.toThrow('no product ids');
});

test('the demo replays a trace with one load for each id, in the shop or not', async () => {
  const ids = [...Array.from({ length: 198 }, (_, index) => index % 25), 999_999, 999_999];
  const args = ['--import', 'tsx', 'scripts/demo/main.ts', '--trace', save('shop.txt', ids.join('\n'))];
  const { stdout } = await promisify(execFile)(process.execPath, args, { timeout: 85_000 });

  expect(stdout).toContain('the arrival rate is synthetic');
  expect(stdout).toMatch(/checked and right +│ +200 │ +200 │/);
  expect(stdout).toMatch(/Origin calls +│ +\d+ │ +26 │/);
  expect(stdout).toMatch(/loads of one key +│ +\d+ │ +1 │/);
}, 90_000);
