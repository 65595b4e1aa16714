import type { Redis } from 'ioredis';
import { ForewarmError, messageOf } from '../errors.js';
import type { Reporter } from '../observability/reporter.js';
import { formatDuration } from '../options.js';
import type { Address } from './address.js';
import { type Client, connect, isCluster } from './client.js';

export interface Runner {
  readonly client: Client;
  /** `keys` says, on Cluster, which shards the command writes to. */
  run<T>(command: (client: Client) => Promise<T>, keys?: readonly string[]): Promise<T>;
}

/**
 * A connection on which every call settles within the timeout, with a result or a coded error.
 * Nothing queues behind an outage: once one is known, calls fail at once until Redis is back.
 */
export class Connection implements Runner {
  readonly client: Client;
  readonly timeout: number;
  closed = false;
  /** Why Redis is known to be out of reach. */
  private outage: string | undefined;
  private failedAttempts = 0;
  private lastError: string | undefined;
  private readonly awaitingChange = new Set<() => void>();

  constructor(address: Address, timeout: number, reporter: Reporter) {
    this.timeout = timeout;
    this.client = connect(address, {
      enableOfflineQueue: false,
      maxRetriesPerRequest: 0,
      autoResendUnfulfilledCommands: false,
      // Ends a connection whose packets are being dropped, and the commands that pile up on it.
      socketTimeout: 2 * timeout,
    });
    let refused: unknown;
    this.client.on('error', (error: Error & { command?: { name: string } }) => {
      const { stream } = this.client as Redis;
      // What follows on a socket that was ended for its database would hide that cause.
      if (stream !== undefined && stream === refused) return;
      this.lastError = messageOf(error);
      if (!this.closed) reporter.failed('connecting to Redis', error);
      // ioredis would carry on in database 0, among another application's keys.
      if (error.command?.name === 'select') {
        refused = stream;
        this.client.disconnect(true);
      }
    });
    this.client.on('ready', () => {
      this.failedAttempts = 0;
      this.outage = undefined;
      this.lastError = undefined;
      this.changed();
    });
    this.client.on('close', () => {
      // One cut connection is no outage: calls wait for the attempt that follows at once.
      if (++this.failedAttempts > 1) this.outage = this.lastError ?? 'the connection was closed';
      this.changed();
    });
  }

  get ready(): boolean {
    return this.client.status === 'ready';
  }

  /** `command` runs again if its connection is cut and comes back in time, so it must be idempotent. */
  run<T>(command: (client: Client) => Promise<T>): Promise<T> {
    const { timeout } = this;
    return new Promise((resolve, reject) => {
      let settled = false;
      let timer: NodeJS.Timeout | undefined;
      const fail = (error: ForewarmError): void => {
        settled = true;
        clearTimeout(timer);
        this.awaitingChange.delete(attempt);
        reject(error);
      };
      const expire = (): void => {
        if (settled) return;
        const cause = `no reply within ${formatDuration(timeout)}`;
        if (!this.ready) this.outage ??= this.lastError ?? cause;
        fail(unavailable(this.outage ?? cause));
      };
      const succeed = (result: T): void => {
        settled = true;
        clearTimeout(timer);
        resolve(result);
      };
      const recover = (error: unknown): void => {
        if (settled) return;
        if (error instanceof ForewarmError) fail(error);
        else if (!this.ready) attempt();
        else if (isCluster(this.client) || this.client.stream.writable) fail(unavailable(messageOf(error)));
        else this.awaitingChange.add(attempt);
      };
      const attempt = (): void => {
        if (this.closed) fail(closedError());
        else if (this.ready) command(this.client).then(succeed, recover);
        else if (this.outage !== undefined) fail(unavailable(this.outage));
        else this.awaitingChange.add(attempt);
      };
      attempt();
      // Set while Redis works on the command. After a blocked event loop, timers run before sockets are
      // read: give the reply that one turn.
      if (!settled) timer = setTimeout(setImmediate, timeout, expire);
    });
  }

  close(): void {
    this.closed = true;
    this.client.disconnect();
    this.changed();
  }

  private changed(): void {
    const attempts = [...this.awaitingChange];
    this.awaitingChange.clear();
    for (const attempt of attempts) attempt();
  }
}

const CURES: readonly (readonly [RegExp, string])[] = [
  [/WRONGPASS|NOAUTH/, 'Check the user name and password in its address'],
  [/NOPERM|user executing the script|ACL failure/, "Give its user the ACL rule that Forewarm's docs list"],
  [/DB index|SELECT is not allowed/, 'Check the database number in its address'],
  [/unexpected symbol near '#'/, 'Forewarm needs Redis 7.0 or later, or Valkey'],
  // ioredis does not say why.
  [
    /slots cache|startup nodes|sentinels are unreachable/,
    'Check that the servers are running, their addresses and password, and that any TLS certificate is trusted and names its host',
  ],
];
const USUAL_CURE = 'Check that it is running, reachable at the configured address and has memory left';

export function unavailable(cause: string): ForewarmError {
  const cure = CURES.find(([symptom]) => symptom.test(cause))?.[1] ?? USUAL_CURE;
  return new ForewarmError('REDIS_UNAVAILABLE', `Redis is unavailable: ${cause.replace(/\.$/, '')}. ${cure}`);
}

/** Whether Redis refused a write because it is at `maxmemory`. Takes our own errors and those of ioredis. */
export function isOutOfMemory(error: unknown): boolean {
  return /\bOOM (command not allowed|allow-oom)/.test(messageOf(error));
}

export function closedError(): ForewarmError {
  return new ForewarmError('CLOSED', 'This Forewarm reader or worker has been closed. Create a new one');
}
