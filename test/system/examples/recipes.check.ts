import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { examplesOf } from '../docs/examples.js';
import { install } from './example.js';

test('the recipes compile and run with real packages in place of what they declare', async () => {
  const example = await install('test/system/examples/recipes');
  const main = readFileSync(join(example.dir, 'src/main.ts'), 'utf8');
  for (const [name, code] of Object.entries(examplesOf('docs/recipes.md'))) {
    // The tests of the docs run this one, which needs no real package.
    if (code.includes('forewarm/testing')) continue;
    expect(main, `main.ts does not run ${name}`).toContain(`./${name.replace(/ts$/, 'js')}`);
    const real = code.replace(/^declare \w+ (\w+).*/gm, "import { $1 } from './application.js';");
    writeFileSync(join(example.dir, 'src', name), real);
  }
  // Without this, Prisma's command line reports to its makers.
  await example.script(['build'], { DO_NOT_TRACK: '1' });
  expect(await example.script(['start'], { REDIS_URL: example.redisUrl })).toContain('Every recipe ran');
});
