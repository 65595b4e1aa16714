import type { Redis } from 'ioredis';
import { monotonicNow } from '../monotonic.js';
import { encodedCommand, sendWithCallback } from './ioredis-internals.js';
import { encodeStrings } from './resp.js';

export const ROLE_TRUSTED_MS = 400;

const INFO_REPLICATION = `*2\r\n${encodeStrings(['info', 'replication'])}`;

/**
 * Notices that a primary has become a replica. It keeps its clients and goes on answering their reads, while
 * the writes that replace those values go to the new primary.
 */
export class RoleCheck {
  private checkedAt = Number.NEGATIVE_INFINITY;
  private readonly server: Redis;
  private readonly onDemoted: () => void;

  constructor(server: Redis, onDemoted: () => void) {
    this.server = server;
    this.onDemoted = onDemoted;
  }

  /** A new socket's handshake has checked the role. */
  confirmed(): void {
    this.checkedAt = monotonicNow();
  }

  /** Costs no round trip: `onDemoted` is called before the reply to any command that is sent after this. */
  checkIfDue(): void {
    const now = monotonicNow();
    if (now - this.checkedAt < ROLE_TRUSTED_MS) return;
    this.checkedAt = now;
    const command = encodedCommand('info', () => INFO_REPLICATION);
    sendWithCallback(this.server, command, (info) => {
      if (info.includes('\nrole:slave')) this.onDemoted();
    });
  }
}
