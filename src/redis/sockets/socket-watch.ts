import type { Socket } from 'node:net';
import { formatDuration } from '../../options.js';
import { monotonicNow } from '../monotonic.js';
import { ListeningTimer } from './listening-timer.js';

const CONNECT_TIMEOUT_MS = 3000;
const TICKS_PER_TIMEOUT = 40;
/** Only a socket that was idle is suspected of having been dropped, or a slow Redis would be flooded with probes. */
const IDLE_MS = 200;
const PROBE_AT_SHARE_OF_TIMEOUT = 1 / 8;

/** What the watch needs to know of the client whose socket it is. */
export interface Watched {
  awaits(): 'connection' | 'reply' | undefined;
  onSilence(ms: number): void;
  /** Whether a new connection to the same address gets an answer. */
  answersAnother?: (() => Promise<boolean>) | undefined;
}

interface Handle {
  readonly bytesWritten: number;
  readonly writeQueueSize: number;
  /** The TCP handle under a TLS one. */
  readonly _parent?: Handle;
}

/**
 * Ends a socket on which Redis owes an answer and nothing moves. It stands in for ioredis's `socketTimeout` and
 * `connectTimeout`, which also run while the event loop is blocked or a large value is being sent.
 */
export class SocketWatch {
  private heardAt = 0;
  private bytesRead = 0;
  /** How much the kernel had taken at the last tick, if more was waiting. */
  private uploaded: number | undefined;
  private idleSince = Number.POSITIVE_INFINITY;
  private suspect = false;
  private readonly timer: ListeningTimer;
  private readonly socket: Socket;
  private readonly timeout: number;
  private readonly client: Watched;

  constructor(socket: Socket, timeout: number | undefined, client: Watched) {
    this.socket = socket;
    this.timeout = timeout ?? Number.POSITIVE_INFINITY;
    this.client = client;
    const everyMs = (timeout ?? CONNECT_TIMEOUT_MS) / TICKS_PER_TIMEOUT;
    this.timer = new ListeningTimer(
      { everyMs, longestMs: 2 * everyMs, keepsProcessAlive: false },
      this.check,
    );
  }

  /** Call it whenever an answer becomes due. */
  expectAnswer(): void {
    if (this.timer.running) return;
    this.suspect = monotonicNow() - this.idleSince > IDLE_MS;
    this.bytesRead = this.socket.bytesRead;
    this.heardAt = this.timer.start();
  }

  private readonly check = (listened: number): boolean => {
    // This tick may come after `close()`, when Jest has torn down the globals and warns if the clock is read.
    if (this.socket.destroyed) return false;
    const awaited = this.client.awaits();
    if (awaited === undefined) {
      this.idleSince = monotonicNow();
      return false;
    }
    if (this.moved()) {
      this.heardAt = listened;
      this.suspect = false;
      return true;
    }
    const silence = listened - this.heardAt;
    this.client.onSilence(silence);
    if (silence >= (awaited === 'reply' ? this.timeout : CONNECT_TIMEOUT_MS)) {
      this.socket.destroy(new Error(`no ${awaited} within ${formatDuration(Math.round(silence))}`));
    } else if (this.suspect && silence >= this.timeout * PROBE_AT_SHARE_OF_TIMEOUT) {
      this.suspect = false;
      void this.replaceIfDropped();
    }
    return true;
  };

  /** A write that fits the kernel's buffer is no sign of life. One that had to wait for room, and got it, is. */
  private moved(): boolean {
    const { bytesRead, _handle: outer } = this.socket as Socket & { _handle?: Handle };
    const { bytesWritten = 0, writeQueueSize = 0 } = outer?._parent ?? outer ?? {};
    const uploaded = bytesWritten - writeQueueSize;
    const moved = bytesRead !== this.bytesRead || uploaded > (this.uploaded ?? uploaded);
    this.bytesRead = bytesRead;
    this.uploaded = writeQueueSize > 0 ? uploaded : undefined;
    return moved;
  }

  /** Proxies and NAT gateways forget an idle connection without telling either end. */
  private async replaceIfDropped(): Promise<void> {
    const { heardAt, bytesRead } = this;
    const answered = await this.client.answersAnother?.();
    if (answered && heardAt === this.heardAt && bytesRead === this.socket.bytesRead) this.socket.destroy();
  }
}
