import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { defineKey } from 'forewarm';
import { expect } from 'vitest';
import { findTool, OPENSSL } from '../../../scripts/programs.mjs';
import { type Certificate, startCluster, startSentinel, withTls } from '../../../scripts/redis-topologies.js';
import { coded, failureOf } from '../../support/failure.js';
import { test } from '../../support/fixture.js';
import { readerProcess, workerProcess } from '../../support/processes.js';
import type { Rig } from '../../support/rig.js';
import { extraRedis } from '../../support/servers.js';
import { useEveryFeature } from './every-feature.js';

const key = ['ranking', { ttl: '10m', wait: '20s' }] as const;
const ranking = defineKey(...key);

async function certificateFor(rig: Rig, name: string): Promise<Certificate> {
  const dir = mkdtempSync(join(tmpdir(), 'forewarm-tls-'));
  rig.onClose(() => rmSync(dir, { recursive: true }));
  const files = { cert: join(dir, 'cert.pem'), key: join(dir, 'key.pem') };
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=test -addext subjectAltName=${name}`;
  await promisify(execFile)(findTool(OPENSSL) ?? OPENSSL.binary, [
    ...request.split(' '),
    '-keyout',
    files.key,
    '-out',
    files.cert,
  ]);
  return files;
}

/** For a process of its own, since Node.js reads its extra authorities only as it starts. */
function trusting(rig: Rig, redis: string, { cert }: Certificate) {
  return {
    key,
    connection: { redis, prefix: rig.prefix, redisTimeout: '5s' },
    env: { NODE_EXTRA_CA_CERTS: cert },
  };
}

test.concurrent('TLS works with a trusted certificate, and with no other', async ({ rig }) => {
  const tls = await certificateFor(rig, 'IP:127.0.0.1');
  const port = (await extraRedis(rig, withTls(tls))).otherPorts['tls-port'] as number;
  const redis = { host: '127.0.0.1', port, tls: { ca: readFileSync(tls.cert) } };
  await useEveryFeature(rig, { redis });
  await rig.reader({ redis }).set(ranking, undefined, 'secret');

  const url = `rediss://127.0.0.1:${port}`;
  expect(await failureOf(rig.reader({ redis: url }).get(ranking))).toMatchObject(
    coded('REDIS_UNAVAILABLE', 'certificate'),
  );
  const reader = await readerProcess(rig, trusting(rig, url, tls));
  expect(await reader.getEntry()).toMatchObject({ value: 'secret' });
});

test.concurrent.for([
  ['a Cluster whose certificate has a name and no address', 'DNS:localhost', startCluster],
  ['Sentinel', 'IP:127.0.0.1', startSentinel],
] as const)('a rediss URL loads a key on %s, for those who trust it', async ([, name, start], { rig }) => {
  const tls = await certificateFor(rig, name);
  const { url, stop } = await start({ tls });
  rig.onClose(stop);
  const options = trusting(rig, url, tls);
  const [worker, reader] = await Promise.all([workerProcess(rig, options), readerProcess(rig, options)]);

  const [entry] = await Promise.all([
    reader.getEntry(),
    worker.loads.next().then((load) => load.resolve('secret')),
  ]);
  expect(entry).toMatchObject({ value: 'secret' });
  expect(await failureOf(rig.reader({ redis: url, redisTimeout: '2s' }).get(ranking))).toMatchObject(
    coded('REDIS_UNAVAILABLE', 'certificate'),
  );
});

test.concurrent('a Sentinel that is slow to show an untrusted certificate ends no process', async ({
  rig,
}) => {
  const { url, sentinels, stop } = await startSentinel({ tls: await certificateFor(rig, 'IP:127.0.0.1') });
  rig.onClose(stop);
  for (const { pid } of sentinels) process.kill(pid, 'SIGSTOP');
  const reader = await readerProcess(rig, { key, connection: { redis: url } });
  // Past the second that a Sentinel has to answer, and short of the two more after which its socket is destroyed.
  await sleep(1500);
  for (const { pid } of sentinels) process.kill(pid, 'SIGCONT');

  await expect(reader.getEntry()).rejects.toMatchObject(coded('REDIS_UNAVAILABLE'));
  await sleep(500);
  await reader.child.close();
});
