import { expect, test } from 'vitest';
import { forewarm } from './cli-process.js';
import { projectWith } from './project.js';

test.for([
  ['worker.ts', true],
  ['worker.js', false],
])('where the project emits decorator metadata, %s is warned of: %s', async ([entry, warned]) => {
  const cwd = projectWith({
    'base.json': '{ "compilerOptions": { "experimentalDecorators": true, "emitDecoratorMetadata": true } }',
    'tsconfig.json': '{ /* comments are allowed */ "extends": "./base.json" }',
    [entry]: 'throw new Error("the entry ran");',
  });
  const { stderr } = await forewarm(['worker', entry], { cwd }).exit;
  expect(stderr).toContain('the entry ran');
  expect(stderr.includes('forewarm worker dist/worker.js')).toBe(warned);
});
