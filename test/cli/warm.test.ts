import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { test } from '../support/fixture.js';
import { item, note, operatorOf } from './shop.js';

test('warms mixed patterns from a Windows file, and reports bad lines by number', async ({ rig }) => {
  const loaded: string[] = [];
  await rig.worker([
    defineHandler(item, {
      loadMany(items) {
        for (const each of items) each.resolve(loaded.push(each.params.id));
      },
    }),
    defineHandler(note, {
      load: ({ title }) => (title === 'café' ? null : Promise.reject(new Error('broken'))),
    }),
  ]);
  const ids = Array.from({ length: 5000 }, (_, id) => `${id}`);
  const lines = ['note:café', '', 'nope\u202e', 'item:1\t9', ...ids.map((id) => ` item:${id} `), 'note:bad'];

  const { code, stdout, stderr } = await operatorOf(rig).run(['warm', '--json'], {
    input: `\ufeff${lines.join('\r\n')}`,
  });
  expect(stderr.trimEnd().split('\n')).toEqual([
    expect.stringContaining('line 3: nope\\u202e matches no pattern'),
    expect.stringMatching(/^line 4: .* holds a tab/),
    expect.stringMatching(/^line 5005: .*broken/),
  ]);
  expect(JSON.parse(stdout)).toEqual({ loaded: 5000, fresh: 0, absent: 1, failed: 1, rejected: 2 });
  expect(loaded.sort()).toEqual(ids.sort());
  expect(code).toBe(1);
});

test('refuses bytes of another encoding until it is named', async ({ rig }) => {
  const titles: string[] = [];
  await rig.worker([defineHandler(note, { load: ({ title }) => titles.push(title) })]);
  const { run } = operatorOf(rig);
  const input = Buffer.from('note:café\n', 'latin1');
  const [refused, named] = await Promise.all([
    run(['warm'], { input }),
    run(['warm', '--encoding', 'windows-1252'], { input }),
  ]);
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('--encoding') });
  expect(named.code).toBe(0);
  expect(titles).toEqual(['café']);
});

test('gives up when no worker serves a pattern', async ({ rig }) => {
  expect(await operatorOf(rig).run(['warm'], { input: 'note:1\n' })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/Warming note:\{title\} has stopped: no worker/i),
  });
});
