import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { defineKey, defineOrigin } from 'forewarm';
import { type ServeOptions, serveAdmin } from 'forewarm/admin';
import { defineHandler, type Worker } from 'forewarm/worker';
import { Operator } from '../../src/admin/operator.js';
import type { ConnectionOptions } from '../../src/settings.js';
import type { Rig } from '../support/rig.js';

export const TOKEN = 'a-token:for-tests';

export const item = defineKey('item:{name}', {
  ttl: '10m',
  wait: '20s',
  tags: () => ['items'],
  origin: defineOrigin('shop', {}),
});

export function openOperator(rig: Rig, options: Partial<ConnectionOptions> = {}): Operator {
  const operator = new Operator({ ...rig.connection, redisTimeout: '5s', ...options });
  rig.onClose(() => operator.close());
  return operator;
}

export async function serve(rig: Rig, worker: Worker, options: ServeOptions = {}): Promise<string> {
  const admin = await serveAdmin(worker, { port: 0, ...options });
  rig.onClose(admin.close);
  return admin.url;
}

/** A worker for `item`, whose value is by default how often the origin has been asked for it. */
export async function startShop(rig: Rig, load?: (name: string) => unknown) {
  const calls: string[] = [];
  const handler = defineHandler(item, {
    // A reader may ask twice, and a failed key must not be loaded again for that.
    backoff: { min: '1m', max: '1m' },
    load: ({ name }) => {
      calls.push(name);
      return load ? load(name) : calls.filter((called) => called === name).length;
    },
  });
  return { worker: await rig.worker([handler]), calls };
}

export interface Sent {
  method?: string;
  headers?: Record<string, string>;
  /** Sent as JSON, by default with POST. A string is sent as it is. */
  body?: unknown;
}

/** Not fetch, which does not let its caller set Host or Sec-Fetch-Site. */
export async function send(url: string, { body, method = body ? 'POST' : 'GET', headers }: Sent = {}) {
  const outgoing = request(url, {
    method,
    agent: false,
    headers: { ...(body ? { 'content-type': 'application/json' } : {}), ...headers },
  }).end(typeof body === 'string' ? body : JSON.stringify(body));
  const [response] = (await once(outgoing, 'response')) as [IncomingMessage];
  const content = await text(response);
  const json =
    content && response.headers['content-type']?.includes('json') ? JSON.parse(content) : undefined;
  return { status: response.statusCode, headers: response.headers, content, json };
}
