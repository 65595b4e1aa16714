import type { Runner } from '../../redis/connection.js';
import type { Names } from '../../redis/names.js';
import { type Argument, runScript, type ScriptName } from '../../redis/scripts.js';
import { type Notice, topicsOf } from './notices.js';

/** A holder serves copies for this long after it sent a renewal, so no write waits for one any longer. */
export const LEASE_MS = 1000;
/** A writer may take a topic to have no holder for this long, so a holder waits as long before it keeps a copy. */
export const VACANCY_MS = 100;
/** Whoever relies on one of those spans gives up this share of it, for clocks that round or run at unequal rates. */
export const CLOCK_MARGIN = 0.05;
/** As `Batcher` limits for notices, in characters of their tags. This keeps the log to a few megabytes at worst. */
export const NOTICE_LIMITS = { weight: 8192, weigh: (tag: string): number => tag.length, inFlight: 4 };

export interface Holder {
  /** Its host, its process id and a random part. */
  readonly name: string;
  /** Negative once its lease has ended. */
  readonly leaseLeftMs: number;
}

export interface ListedHolder extends Holder {
  readonly topics: readonly string[];
  readonly writesDelayed: number;
}

export interface Published {
  /** For how long there may still be holders that the registry does not know. */
  readonly unsettledMs: number;
  readonly concerned: readonly Holder[];
}

export interface Renewal {
  /** Changes whenever the holder was not listed, and so may have missed writes. */
  readonly registration: number;
  /** The number of the last notice. */
  readonly sequence: number;
  /** Undefined if the log no longer has them all. */
  readonly missed: readonly Notice[] | undefined;
}

/** The readers that hold local copies, on the entries' Redis. lua/lib/holders.lua describes its keys. */
export class HolderRegistry {
  private readonly connection: () => Runner;
  private readonly names: Names;

  /** The connection is not asked for before its first use. */
  constructor(connection: () => Runner, names: Names) {
    this.connection = connection;
    this.names = names;
  }

  /** `unknown` while there may be holders that the registry does not know. */
  async heldTopics(): Promise<ReadonlySet<string> | 'unknown'> {
    const [unsettled, lists] = await this.call<[number, string[]]>('heldTopics');
    return unsettled ? 'unknown' : new Set(lists.flatMap(splitTopics));
  }

  async publish(notice: Notice): Promise<Published> {
    const [unsettledMs, holders] = await this.call<[number, [string, number][]]>(
      'publishNotice',
      this.names.copiesChannel,
      JSON.stringify(notice),
      ...topicsOf(notice.tags),
    );
    return { unsettledMs, concerned: holders.map(([name, leaseLeftMs]) => ({ name, leaseLeftMs })) };
  }

  /** `attempt` must be a number that this holder has not used before. `seen` is the number of its last notice. */
  async renew(name: string, attempt: number, topics: readonly string[], seen: number): Promise<Renewal> {
    const [registration, sequence, missed] = await this.call<[number, number, string[] | null]>(
      'renewHolder',
      name,
      attempt,
      `,${topics.join()},`,
      seen,
    );
    return { registration, sequence, missed: missed?.map((text) => JSON.parse(text)) };
  }

  acknowledge(name: string, { writer, id }: NonNullable<Notice['ack']>): Promise<unknown> {
    return this.connection().run((client) => client.publish(this.names.ackChannel(writer), `${id} ${name}`));
  }

  remove(name: string): Promise<unknown> {
    return this.call('removeHolder', name);
  }

  countDelay(name: string): Promise<unknown> {
    return this.call('countDelay', name);
  }

  async list(): Promise<ListedHolder[]> {
    const rows = await this.call<[string, number, string, number][]>('listHolders');
    return rows.map(([name, leaseLeftMs, topics, writesDelayed]) => ({
      name,
      leaseLeftMs,
      topics: splitTopics(topics),
      writesDelayed,
    }));
  }

  private call<Reply>(script: ScriptName, ...args: Argument[]): Promise<Reply> {
    return runScript(this.connection(), script, { keys: this.names.holders, args: [LEASE_MS, ...args] });
  }
}

/** A notice and an acknowledgement are both published as a number, a space and some text. */
export function splitMessage(message: Buffer): [number: number, text: string] {
  const space = message.indexOf(' ');
  return [Number(message.toString('latin1', 0, space)), message.toString('utf8', space + 1)];
}

function splitTopics(list: string): string[] {
  return list.split(',').filter((topic) => topic !== '');
}
