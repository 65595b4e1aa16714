import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Rig } from '../support/rig.js';

/** Given a whole command, returns the one to pass on. */
export type Rewrite = (words: string[]) => string[];

/** An endpoint in front of a test's Redis, as a managed service or a load balancer has. */
export async function startRelay(rig: Rig, targetUrl: string, rewrite: Rewrite = (words) => words) {
  const url = new URL(targetUrl);
  const links = new Map<Socket, Socket>();
  let targetPort = Number(url.port);
  let accepted = 0;
  let usedAt = performance.now();

  const server = createServer((client) => {
    accepted++;
    const upstream = connect(targetPort, '127.0.0.1').setNoDelay();
    links.set(client.setNoDelay(), upstream);
    const read = commandReader((words) => upstream.write(encode(rewrite(words)), 'latin1'));
    client.on('data', (chunk) => {
      usedAt = performance.now();
      read(chunk.toString('latin1'));
    });
    upstream.pipe(client);
    upstream.on('error', () => client.destroy());
    client.on('error', () => {});
    client.on('close', () => links.delete(client) && upstream.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  url.port = String((server.address() as AddressInfo).port);
  rig.onClose(() => {
    for (const client of links.keys()) client.destroy();
    return once(server.close(), 'close');
  });

  return {
    url: url.href,
    accepted: () => accepted,
    /** New connections go there. Those that are open stay where they are. */
    repoint(port: number) {
      targetPort = port;
    },
    /** Drops the open connections without telling their clients, who find out when they next write. */
    forget(how: 'silently' | 'with a reset') {
      for (const [client, upstream] of links) {
        upstream.unpipe(client).destroy();
        client.removeAllListeners('data').on('data', () => how === 'silently' || client.resetAndDestroy());
      }
    },
    /** Sends bytes to every client as if Redis had. */
    push(bytes: string) {
      for (const client of links.keys()) client.write(bytes);
    },
    async idleFor(ms: number) {
      while (performance.now() < usedAt + ms) await sleep(usedAt + ms - performance.now());
    },
  };
}

function commandReader(onCommand: (words: string[]) => void): (text: string) => void {
  let rest = '';
  const next = (): string[] | undefined => {
    let at = 0;
    const number = (): number => {
      const end = rest.indexOf('\r\n', at);
      const value = end < 0 ? Number.NaN : Number(rest.slice(at + 1, end));
      at = end + 2;
      return value;
    };
    const words: string[] = [];
    for (const count = number(); words.length !== count;) {
      const length = number();
      if (!(count > 0 && at + length + 2 <= rest.length)) return undefined;
      words.push(rest.slice(at, at + length));
      at += length + 2;
    }
    rest = rest.slice(at);
    return words;
  };
  return (text) => {
    rest += text;
    for (let words = next(); words; words = next()) onCommand(words);
  };
}

function encode(words: string[]): string {
  return `*${words.length}\r\n${words.map((word) => `$${word.length}\r\n${word}\r\n`).join('')}`;
}
