import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { type Gate, gate } from './gate.js';

/** A loopback TCP proxy in front of a test's Redis, for breaking the network for real. */
export interface TcpProxy {
  /** The target's URL, credentials included, with the proxy's port. */
  readonly url: string;
  /** Holds each reply back this long, keeping their order. */
  delay(ms: number): void;
  /** Holds replies back until `restore`, or until the function that it returns is called. */
  hold(): () => void;
  /** Keeps connections open, accepts new ones, and drops every byte. */
  blackhole(): void;
  /** Resets every connection, and new ones as they come. */
  cut(): void;
  /** Forwards again. Connections that lost bytes are reset, since their stream cannot be resumed. */
  restore(): void;
  close(): Promise<void>;
}

export async function startProxy(targetUrl: string): Promise<TcpProxy> {
  const url = new URL(targetUrl);
  const targetPort = Number(url.port);
  const sockets = new Set<Socket>();
  const lostBytes = new Set<Socket>();
  let mode: 'forward' | 'blackhole' | 'cut' = 'forward';
  let replyDelayMs = 0;
  let held: Gate<void> | undefined;

  function forward(from: Socket, to: Socket, holdUp: () => Promise<unknown> | undefined): void {
    let written: Promise<unknown> = Promise.resolve();
    sockets.add(from);
    from.setNoDelay(true);
    from.on('data', (chunk) => {
      if (mode === 'blackhole') {
        lostBytes.add(from);
        return;
      }
      const due = holdUp();
      written = written.then(() => due).then(() => to.write(chunk));
    });
    from.on('error', () => to.destroy());
    from.on('close', () => {
      sockets.delete(from);
      void written.then(() => to.destroySoon());
    });
  }

  function reset(victims: Set<Socket>): void {
    for (const socket of victims) socket.destroy();
    victims.clear();
  }

  const server = createServer((client) => {
    if (mode === 'cut') {
      client.destroy();
      return;
    }
    const upstream = connect(targetPort, '127.0.0.1');
    forward(client, upstream, () => undefined);
    forward(upstream, client, () =>
      replyDelayMs > 0 ? new Promise((done) => setTimeout(done, replyDelayMs)) : held?.opened,
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  url.port = String((server.address() as AddressInfo).port);

  return {
    url: url.href,
    delay(ms) {
      replyDelayMs = ms;
    },
    hold() {
      held = gate();
      return held.open;
    },
    blackhole() {
      mode = 'blackhole';
    },
    cut() {
      mode = 'cut';
      reset(sockets);
    },
    restore() {
      mode = 'forward';
      replyDelayMs = 0;
      held?.open();
      reset(lostBytes);
    },
    async close() {
      reset(sockets);
      await once(server.close(), 'close');
    },
  };
}
