import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startChild } from '../../../../bench/harness/children.js';
import type { Page } from './journal.js';
import type { Member, Part, Role } from './member.js';
import { Seat } from './seat.js';

type Settings = Pick<Part, 'connection' | 'seed' | 'paced'>;

/** The processes of a run. Workers and holders may come and go. */
export class Fleet {
  readonly #settings: Settings;
  readonly #folder = mkdtempSync(join(tmpdir(), 'forewarm-history-'));
  readonly #seats: Seat[] = [];

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  living(...roles: Role[]): Seat[] {
    return this.#seats.filter(({ alive, part }) => alive && roles.includes(part.role));
  }

  /** Their modules load together, and then they start in order. */
  async add(...roles: Role[]): Promise<void> {
    const seats = await Promise.all(
      roles.map(async (role) => {
        const child = await startChild<Member>(new URL('member.ts', import.meta.url));
        const name = `${role}${this.#seats.length}`;
        const seat = new Seat({ ...this.#settings, name, role, blackBox: join(this.#folder, name) }, child);
        this.#seats.push(seat);
        return seat;
      }),
    );
    for (const seat of seats) await seat.start();
  }

  turnPages(): Promise<Page[]> {
    return Promise.all(this.#seats.filter(({ vacant }) => !vacant).map((seat) => seat.turnPage()));
  }

  /** Workers go last, since the last reads wait for them. */
  async finish(): Promise<void> {
    await Promise.all(this.living('reader', 'holder', 'writer').map((seat) => seat.finish()));
    await Promise.all(this.living('worker').map((seat) => seat.finish()));
  }

  async close(): Promise<void> {
    await Promise.all(this.#seats.map((seat) => seat.kill()));
    rmSync(this.#folder, { recursive: true, force: true });
  }
}
