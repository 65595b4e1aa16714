import { expect, test } from 'vitest';
import { install } from './example.js';

test("the application reads what a separate worker loads through the application's service", async () => {
  const example = await install('examples/nestjs');
  await example.script(['build']);
  const worker = example.worker('dist/worker.js');
  await worker.board();
  const { url } = await example.serve('start');

  expect(await (await fetch(`${url}/products/42`)).json()).toEqual({ id: 42, name: 'Oak chair' });
  expect((await fetch(`${url}/products/7`)).status).toBe(404);
  worker.kill('SIGTERM');
  expect(await worker.exit).toMatchObject({ code: 0, stderr: '' });

  const onSource = example.worker('src/worker.ts');
  await onSource.board();
  onSource.kill('SIGTERM');
  expect((await onSource.exit).stderr).toContain('forewarm worker dist/worker.js');
});
