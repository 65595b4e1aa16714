import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { createReader } from 'forewarm';
import { expect, onTestFinished, test } from 'vitest';
import { product } from '../../../jobs/keys.js';
import { freePort, startRedis } from '../../../scripts/redis-server.js';
import { send, TOKEN } from '../../admin/shop.js';
import { folderWith } from '../../cli/project.js';
import { eventually } from '../../support/eventually.js';
import { buildImage, workdirOf } from './dockerfile.js';
import { composeConfig, kubernetesObjects } from './tools.js';

async function startRole({ command }: { command: string[] }): Promise<string> {
  const server = await startRedis({ args: command.slice(1) });
  onTestFinished(server.stop);
  return server.url;
}

test("the image's command serves the shop without root, on Compose's two Redis roles", async () => {
  const image = buildImage();
  const { services } = composeConfig(TOKEN);
  const [redis, queueRedis] = await Promise.all([startRole(services.cache), startRole(services.queue)]);
  const [uid, gid] = (image.user ?? '0:0').split(':').map(Number);
  expect(uid).toBeGreaterThan(0);

  const [port, tmp] = [await freePort(), folderWith({})];
  chmodSync(image.root, 0o755);
  chmodSync(tmp, 0o777);
  const options = {
    cwd: workdirOf(image),
    // Only root can become the image's user. Anyone else is not root already.
    ...(process.getuid?.() === 0 && { uid, gid }),
    env: {
      ...image.env,
      ...services.worker.environment,
      PATH: process.env.PATH,
      TMPDIR: tmp,
      REDIS_URL: redis,
      QUEUE_REDIS_URL: queueRedis,
      FOREWARM_HOST: '127.0.0.1',
      FOREWARM_PORT: `${port}`,
    },
  };
  const [checker = '', ...checkArgs] = image.healthcheck ?? [];
  const healthcheck = () => spawnSync(checker, checkArgs, options).status;
  expect(healthcheck()).toBe(1);

  const [program = '', ...args] = image.command ?? [];
  const worker = spawn(program, args, { ...options, stdio: ['ignore', 'ignore', 'inherit'] });
  const exit = once(worker, 'exit');
  onTestFinished(() => void worker.kill('SIGKILL'));
  const get = (path: string) => send(`http://127.0.0.1:${port}${path}`);
  const [container] = kubernetesObjects().Deployment.spec.template.spec.containers;
  expect(`${container.ports[0].containerPort}`).toBe(image.env.FOREWARM_PORT);
  for (const probe of ['startupProbe', 'livenessProbe', 'readinessProbe'])
    await eventually(async () => expect((await get(container[probe].httpGet.path)).status).toBe(200), 60_000);
  expect(healthcheck()).toBe(0);
  expect((await get('/queues')).status).toBe(401);

  const reader = createReader({ redis, queueRedis });
  onTestFinished(() => reader.close());
  expect(await reader.get(product, { id: 1 })).toMatchObject({ id: 1 });
  const metrics = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  const { query } = kubernetesObjects().ScaledObject.spec.triggers[0].metadata;
  for (const gauge of query.match(/forewarm_\w+/g)) expect(metrics).toContain(`${gauge}{origin="catalog"}`);

  worker.kill('SIGTERM');
  expect(await exit).toEqual([0, null]);
});
