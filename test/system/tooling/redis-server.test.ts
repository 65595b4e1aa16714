import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startRedis } from '../../../scripts/redis-server.js';

test('serves until it is stopped, and leaves no folder', async () => {
  const server = await startRedis({ args: ['--maxmemory', '1mb'] });
  const client = new Redis(server.url);
  expect(await client.info()).toMatch(new RegExp(`process_id:${server.pid}\\b.*maxmemory:1048576`, 's'));
  client.disconnect();

  await server.stop();
  expect(existsSync(server.dir)).toBe(false);
});

test('does not mistake another server on its port for its own', async () => {
  const other = await startRedis();
  onTestFinished(other.stop);
  await expect(startRedis({ port: other.port })).rejects.toThrow('Address already in use');
});

test('does not outlive a parent that is killed', async () => {
  const program = `
    import { startRedis } from '${new URL('../../../scripts/redis-server.ts', import.meta.url)}';
    process.stdout.write(JSON.stringify(await startRedis()), () => process.kill(process.pid, 'SIGKILL'));`;
  const parent = spawnSync(process.execPath, ['--import=tsx', '--input-type=module', '--eval', program]);
  const { port, dir } = JSON.parse(String(parent.stdout));

  await vi.waitFor(() => expect(existsSync(dir)).toBe(false), 10_000);
  const successor = await startRedis({ port });
  await successor.stop();
});
