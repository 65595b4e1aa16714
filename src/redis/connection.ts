import type { Redis } from 'ioredis';
import { runInCleanContext } from '../async-context.js';
import { ForewarmError } from '../errors.js';
import type { Reporter } from '../observability/reporter.js';
import { formatDuration } from '../options.js';
import type { Address } from './address.js';
import { type Client, connect, isCluster } from './client.js';
import { closedError, failureOf, unavailable, withoutArguments } from './failures.js';
import { IS_A_REPLICA } from './sockets/ioredis-internals.js';
import { ListeningTimer } from './sockets/listening-timer.js';
import { RoleCheck } from './sockets/role-check.js';

export { closedError, isOutOfMemory, unavailable } from './failures.js';

export interface Runner {
  readonly client: Client;
  /** `keys` says, on Cluster, which shards the command writes to. */
  run<T>(command: (client: Client) => Promise<T>, keys?: readonly string[]): Promise<T>;
}

interface Call {
  readonly command: (client: Client) => Promise<unknown>;
  resolve(result: unknown): void;
  reject(error: ForewarmError): void;
  /** In listening time. */
  readonly begunAt: number;
  /** The connection's count of troubles when the call began. */
  readonly troubles: number;
}

/** A socket's watch ticks out of step with the connection's, and may be two ticks behind. */
const SILENT_AT_SHARE_OF_TIMEOUT = 0.85;
/** How many timeouts a call may wait behind others on a Redis that keeps answering. */
const TIMEOUTS_IN_A_BACKLOG = 30;

/**
 * A connection on which every call settles, with a result or a coded error. A call fails once it has waited for
 * the timeout and Redis has been silent or out of reach meanwhile. Waiting behind other calls is no failure, nor
 * is time in which this process was too busy to listen. Once an outage is known, calls fail at once until it ends.
 *
 * It connects at its first call, and keeps the process alive only while a call is in progress.
 */
export class Connection implements Runner {
  readonly client: Client;
  readonly timeout: number;
  closed = false;
  callsMade = 0;
  /** Why Redis is known to be out of reach. */
  private outage: Error | undefined;
  private lastError: Error | undefined;
  private failedAttempts = 0;
  /** Counts closed sockets, failed nodes and long silences. */
  private troubles = 0;
  /** Set from when a socket is found to lead to the wrong place, until another is ready. */
  private leaving = false;
  /** The oldest first. */
  private readonly calls = new Set<Call>();
  private readonly awaitingChange = new Set<Call>();
  private readonly timer: ListeningTimer;
  /** A Cluster's demoted node redirects its clients by itself. */
  private readonly role: RoleCheck | undefined;
  private readonly reporter: Reporter;

  constructor(address: Address, timeout: number, reporter: Reporter) {
    this.timeout = timeout;
    this.reporter = reporter;
    this.timer = new ListeningTimer(
      { everyMs: Math.min(timeout / 20, 20), longestMs: timeout / 10, keepsProcessAlive: true },
      (listened) => this.expire(listened),
    );
    this.client = connect(
      address,
      {
        enableOfflineQueue: false,
        maxRetriesPerRequest: 0,
        autoResendUnfulfilledCommands: false,
        autoResubscribe: false,
        // Ends a connection whose packets are being dropped, and the commands that pile up on it.
        socketTimeout: 2 * timeout,
      },
      {
        lazyConnect: true,
        onSilence: (ms) => {
          if (ms >= timeout * SILENT_AT_SHARE_OF_TIMEOUT) this.troubles++;
        },
      },
    );
    if (!isCluster(this.client)) {
      this.role = new RoleCheck(this.client, () => this.leave(new Error(IS_A_REPLICA)));
    }
    this.followClient();
  }

  get ready(): boolean {
    return this.client.status === 'ready' && !this.leaving;
  }

  /** Connects now, if it has not begun to. */
  connect(): void {
    // What it starts would otherwise keep the context of whichever request came first.
    if (this.client.status === 'wait') runInCleanContext(() => void this.client.connect().catch(() => {}));
  }

  /** `command` runs again if its connection is cut and comes back in time, so it must be idempotent. */
  run<T>(command: (client: Client) => Promise<T>): Promise<T> {
    return new Promise<unknown>((resolve, reject) => {
      const call = { command, resolve, reject, begunAt: this.timer.start(), troubles: this.troubles };
      this.callsMade++;
      this.calls.add(call);
      this.attempt(call);
    }) as Promise<T>;
  }

  /** Leaves a primary that has been demoted, as every call does. */
  checkRole(): void {
    if (this.ready) this.role?.checkIfDue();
  }

  /** Replaces the socket, so that the address is looked up again. Calls in progress go on on the new one. */
  reconnect(): void {
    const { status } = this.client;
    if (this.leaving || this.closed || (status !== 'ready' && status !== 'connect')) return;
    this.leaving = true;
    this.client.disconnect(true);
  }

  close(): void {
    this.closed = true;
    this.client.disconnect();
    this.changed();
  }

  private followClient(): void {
    this.client.on('error', (error: Error & { command?: { name: string } }) => {
      // ioredis would carry on in database 0, among another application's keys.
      if (error.command?.name === 'select') this.leave(error);
      // What follows on a socket that is being left would hide the cause.
      else if (!this.leaving) this.note(error);
    });
    this.client.on('node error', () => this.troubles++);
    this.client.on('ready', () => {
      if (!this.ready) return;
      this.failedAttempts = 0;
      this.outage = this.lastError = undefined;
      this.role?.confirmed();
      this.changed();
    });
    this.client.on('close', () => {
      this.troubles++;
      this.leaving = false;
      // One cut connection is no outage: calls wait for the attempt that follows at once.
      if (++this.failedAttempts > 1) this.outage = this.lastError ?? new Error('the connection was closed');
      this.changed();
    });
  }

  private note(error: Error): void {
    this.lastError = withoutArguments(error);
    if (!this.closed) this.reporter.failed('connecting to Redis', this.lastError);
  }

  private leave(error: Error): void {
    this.note(error);
    this.reconnect();
  }

  private attempt(call: Call): void {
    if (this.closed) this.fail(call, closedError());
    else if (this.ready) this.send(call);
    else if (this.outage) this.fail(call, unavailable(this.outage.message, this.outage));
    else {
      this.awaitingChange.add(call);
      this.connect();
    }
  }

  private send(call: Call): void {
    this.role?.checkIfDue();
    try {
      call.command(this.client).then(
        (result) => {
          // A demoted primary's answer may have been replaced on the new one.
          if (this.leaving) this.retry(call);
          else if (this.calls.delete(call)) call.resolve(result);
        },
        (error) => this.recover(call, error),
      );
    } catch (error) {
      this.fail(call, failureOf(error));
    }
  }

  private recover(call: Call, error: unknown): void {
    const connected = this.ready && (isCluster(this.client) || (this.client as Redis).stream.writable);
    if (connected || error instanceof ForewarmError) this.fail(call, failureOf(error));
    else this.retry(call);
  }

  private retry(call: Call): void {
    if (!this.calls.has(call)) return;
    // A socket that has just ended is still `ready` until it has closed.
    if (this.ready && !this.closed) this.awaitingChange.add(call);
    else this.attempt(call);
  }

  private fail(call: Call, error: ForewarmError): void {
    this.awaitingChange.delete(call);
    if (this.calls.delete(call)) call.reject(error);
  }

  private changed(): void {
    const calls = [...this.awaitingChange];
    this.awaitingChange.clear();
    for (const call of calls) this.attempt(call);
  }

  /** Fails the calls that have waited too long. Returns whether any are left. */
  private expire(listened: number): boolean {
    for (const call of this.calls) {
      const waited = listened - call.begunAt;
      if (waited < this.timeout) break;
      if (!this.ready || call.troubles !== this.troubles) this.fail(call, this.noReply());
      else if (waited >= this.timeout * TIMEOUTS_IN_A_BACKLOG) this.fail(call, backlogged(waited));
      else break;
    }
    return this.calls.size > 0;
  }

  private noReply(): ForewarmError {
    const silence = `no reply within ${formatDuration(this.timeout)}`;
    if (!this.ready) this.outage ??= this.lastError ?? new Error(silence);
    return unavailable(this.outage?.message ?? silence, this.outage);
  }
}

function backlogged(waited: number): ForewarmError {
  return new ForewarmError(
    'OVERLOADED',
    `Redis is answering earlier calls, and has not reached this one in ${formatDuration(Math.round(waited))}. Send less at once, or give Redis more capacity`,
  );
}
