import { createConnection, type NetConnectOpts, Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { Cluster, Command, Redis, type RedisOptions } from 'ioredis';
import { runInCleanContext } from '../../async-context.js';
import type { Credentials } from '../address.js';
import { nextTick, setTimeout } from '../timers.js';
import { SocketWatch } from './socket-watch.js';

/* Every use of what ioredis does not document is in this file. That is why its version is pinned exactly. */

type Client = Redis | Cluster;

interface ClientInternals {
  setStatus(status: string, detail?: unknown): void;
  reconnectTimeout: NodeJS.Timeout | null;
}

interface ServerInternals {
  readonly connector: {
    connecting: boolean;
    stream?: Socket;
    firstError?: unknown;
    connect(onError: unknown): Promise<Socket>;
    check(info: { role?: string }): boolean;
    connectToSentinel?(...args: unknown[]): Redis;
  };
  readonly condition: { auth: unknown };
  readonly commandQueue: { readonly length: number };
  setSocketTimeout(): void;
  silentEmit(event: 'error', error: Error): void;
}

interface ClusterInternals {
  readonly subscriber: {
    lastActiveSubscriber: unknown;
    selectSubscriber(): void;
    getInstance(): Redis | null;
  };
}

export const IS_A_REPLICA = 'the address leads to a replica';

/** What applies to every socket of a client: those to a Cluster's nodes, and those of its duplicates. */
export interface Supervision {
  /** Asked before each new socket. */
  readonly credentials?: (() => Promise<Credentials>) | undefined;
  /** Set for a client whose commands never block. Its sockets do not keep the process alive. */
  readonly onSilence?: ((ms: number) => void) | undefined;
}

export function supervisedServer(options: RedisOptions, supervision: Supervision): Redis {
  const server = new Redis({ ...options, lazyConnect: true } as RedisOptions & { replyMapping: 'legacy' });
  server.options.lazyConnect = options.lazyConnect;
  superviseServer(server, supervision);
  if (!options.lazyConnect) server.connect().catch(() => {});
  return server;
}

/** It emits `subscriber` when its subscriptions are lost with their node, and leaves renewing them to the caller. */
export function superviseCluster(cluster: Cluster, supervision: Supervision): Cluster {
  useRealTimers(cluster, supervision);
  cluster.on('+node', (server) => superviseServer(server, supervision));
  cluster.duplicate = ((...args: []) =>
    superviseCluster(Cluster.prototype.duplicate.apply(cluster, args), supervision)) as Cluster['duplicate'];
  const { subscriber } = cluster as unknown as ClusterInternals;
  const select = subscriber.selectSubscriber.bind(subscriber);
  subscriber.selectSubscriber = () => {
    subscriber.lastActiveSubscriber = undefined;
    select();
    const server = subscriber.getInstance();
    if (server === null) return;
    superviseServer(server, supervision);
    cluster.emit('subscriber');
  };
  return cluster;
}

function superviseServer(server: Redis, supervision: Supervision): void {
  useRealTimers(server, supervision);
  gatherWrites(server);
  readAtOnce(server);
  superviseSockets(server, supervision);
  refuseReplicas(server);
  superviseSentinels(server, supervision);
  server.duplicate = ((changes?: RedisOptions) =>
    supervisedServer({ ...server.options, ...changes }, supervision)) as Redis['duplicate'];
}

function superviseSockets(server: Redis, supervision: Supervision): void {
  const internals = server as unknown as ServerInternals;
  const { connector } = internals;
  const { sentinels, Connector } = server.options;
  const open = sentinels || Connector ? connector.connect.bind(connector) : async () => dial(server);
  const connect = async (onError: unknown): Promise<Socket> => {
    try {
      // `disconnect` clears it, perhaps while the credentials are awaited.
      connector.connecting = true;
      if (supervision.credentials) {
        const { username, password } = await supervision.credentials();
        internals.condition.auth = username ? [username, password] : password;
      }
      if (!connector.connecting) return new Socket().destroy();
      const socket = await open(onError);
      // ioredis listens for the first error only. A TLS handshake that was given up on can give a second.
      socket.on('error', () => {});
      if (supervision.onSilence) socket.unref();
      watch(server, socket, supervision);
      return socket;
    } catch (error) {
      // A rejection would end the client for good. A socket that has failed makes it try again.
      connector.firstError = error;
      return new Socket().destroy();
    }
  };
  // The socket's events would otherwise run in the context of whichever request came first.
  connector.connect = (onError) => runInCleanContext(() => connect(onError));
}

/** Not for a Cluster's nodes, which have no retry strategy: a replica there redirects what is not its own. */
function refuseReplicas(server: Redis): void {
  if (!server.options.retryStrategy) return;
  const internals = server as unknown as ServerInternals;
  const check = internals.connector.check.bind(internals.connector);
  internals.connector.check = (info) => {
    if (info.role !== 'slave') return check(info);
    internals.silentEmit('error', new Error(IS_A_REPLICA));
    return false;
  };
}

function superviseSentinels(server: Redis, { onSilence }: Supervision): void {
  const { connector } = server as unknown as ServerInternals;
  const toSentinel = connector.connectToSentinel?.bind(connector);
  if (toSentinel === undefined) return;
  connector.connectToSentinel = (endpoint, changes) => {
    // Disconnecting a socket that has closed already would keep the process alive for `disconnectTimeout`.
    const sentinel = toSentinel(endpoint, {
      ...(changes as RedisOptions),
      lazyConnect: true,
      disconnectTimeout: 0,
    });
    // A Sentinel has credentials of its own, and its silence says nothing about the primary.
    superviseServer(sentinel, { onSilence: onSilence && (() => {}) });
    return sentinel;
  };
}

/** What ioredis's own connector does, without waiting for a `process.nextTick` that may be a fake. */
function dial(server: Redis): Socket {
  const { path, host, port, family, tls } = server.options;
  const target = path ? { path } : { host, port, family };
  const { connector } = server as unknown as ServerInternals;
  connector.stream = tls
    ? connectTls({ ...target, ...(tls as object) })
    : createConnection(target as NetConnectOpts);
  return connector.stream.once('error', (error) => {
    connector.firstError = error;
  });
}

function watch(server: Redis, socket: Socket, { onSilence, ...others }: Supervision): void {
  const internals = server as unknown as ServerInternals;
  const answersAnother = async (): Promise<boolean> => {
    const options = { ...server.options, lazyConnect: true, retryStrategy: null, failoverDetector: false };
    const probe = supervisedServer(options, { ...others, onSilence: () => {} }).on('error', () => {});
    await probe.connect().catch(() => {});
    const answered = probe.status === 'ready';
    if (answered) probe.disconnect();
    return answered;
  };
  const socketWatch = new SocketWatch(socket, server.options.socketTimeout, {
    awaits: () =>
      server.status === 'connecting' ? 'connection' : internals.commandQueue.length > 0 ? 'reply' : undefined,
    onSilence: (ms) => onSilence?.(ms),
    answersAnother: onSilence && answersAnother,
  });
  socketWatch.expectAnswer();
  // ioredis calls it after each write, where `socketTimeout` is set.
  internals.setSocketTimeout = () => socketWatch.expectAnswer();
}

/** See timers.ts. A client in the background also does not keep the process alive while it waits to reconnect. */
function useRealTimers(client: Client, { onSilence }: Supervision): void {
  const internals = client as unknown as ClientInternals;
  let attempt = 0;
  internals.setStatus = (status, detail) => {
    client.status = status as never;
    nextTick(() => client.emit(status, detail));
  };
  client.on('reconnecting', (delay: number) => {
    if (internals.reconnectTimeout) clearTimeout(internals.reconnectTimeout);
    internals.reconnectTimeout = null;
    const latest = ++attempt;
    const timer = setTimeout(() => {
      if (latest === attempt && client.status === 'reconnecting') client.connect().catch(() => {});
    }, delay);
    if (onSilence) timer.unref();
    else internals.reconnectTimeout = timer;
  });
}

/** The commands of one turn of the event loop leave in one system call. */
function gatherWrites(server: Redis): void {
  server.sendCommand = (command, pipeline) => {
    const socket = server.stream;
    if (socket?.writableCorked === 0) {
      socket.cork();
      nextTick(() => socket.uncork());
    }
    return Redis.prototype.sendCommand.call(server, command, pipeline);
  };
}

/**
 * Node.js hands over a socket's data at once only if a listener was added with `on`, and ioredis prepends its own.
 * Otherwise each reply is buffered, and read a tick later.
 */
function readAtOnce(server: Redis): void {
  server.on('ready', () => server.stream.on('data', () => {}));
}

/** A command that the caller has encoded. Its arguments are unknown to ioredis, and so stay out of errors and traces. */
export function encodedCommand(
  name: string,
  encode: (socket: object) => string | Buffer,
  { text = false, slot }: { text?: boolean; slot?: number | undefined } = {},
): Command {
  const command = new Command(name, [], text ? { replyEncoding: 'utf8' } : undefined);
  command.toWritable = encode;
  if (slot !== undefined) command.getSlot = () => slot;
  return command;
}

/** Writes at once, together with whatever this turn has gathered, so that Redis can begin. */
export function sendNow<Reply>(server: Redis, command: Command): Promise<Reply> {
  const reply = Redis.prototype.sendCommand.call(server, command);
  server.stream?.uncork();
  return reply as Promise<Reply>;
}

const NOWHERE = { write: () => {} } as never;

/** For a command whose encoding holds `count` commands. Rejects if any of them fails. */
export function sendSeveralNow<Reply>(server: Redis, command: Command, count: number): Promise<Reply[]> {
  const replies: Reply[] = [];
  const { resolve } = command;
  command.resolve = (reply) => {
    if (replies.push(reply) === count) resolve(replies);
  };
  // ioredis expects one reply each time that a command is sent. Only the first time is it written.
  sendNow(server, command);
  for (let sent = 1; sent < count; sent++) Redis.prototype.sendCommand.call(server, command, NOWHERE);
  return command.promise;
}

/** Calls back while the reply is parsed, so before anyone sees a later command's reply. A failure is ignored. */
export function sendWithCallback(server: Redis, command: Command, onReply: (reply: Buffer) => void): void {
  const { resolve } = command;
  command.resolve = (reply) => {
    onReply(reply);
    resolve(reply);
  };
  command.promise.catch(() => {});
  server.sendCommand(command);
}

/** Sends the command again, in place of rejecting it, for as long as `retry` says so. */
export function sendWithRetry<Reply>(
  client: Client,
  command: Command,
  retry: (error: Error) => boolean,
): Promise<Reply> {
  const { reject } = command;
  command.reject = (error) => (retry(error) ? void client.sendCommand(command) : reject(error));
  return client.sendCommand(command) as Promise<Reply>;
}
