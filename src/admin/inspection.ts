import { type Header, readHeader } from '../entries/header.js';
import { BatchedScript } from '../redis/batched-script.js';
import { primaries } from '../redis/client.js';
import type { Connection } from '../redis/connection.js';
import { type Names, stateKey } from '../redis/names.js';

/** A key's entry and the state of its loads. Times are Redis's. */
export interface Inspected {
  readonly now: number;
  /** Undefined if there is no entry, or it is unreadable. */
  readonly header: Header | undefined;
  readonly bytes: number;
  readonly leasedUntil: number | undefined;
  readonly dirty: boolean;
  readonly failures: number;
  readonly retryAt: number | undefined;
  /** Its code, a space, and its message. */
  readonly error: string | undefined;
}

export interface EntrySample {
  readonly entryKeys: string[];
  /** How many entries each of them stands for; 1 if these are all. */
  readonly weight: number;
}

type Text = Buffer | null;

const MOST_KEYS_SCANNED = 10_000;

/** Looks at entries without causing a load, or leaving a trace. */
export class Inspection {
  private readonly connection: Connection;
  private readonly names: Names;
  private readonly script: BatchedScript<[number, Buffer, number, Text | number, Text, Text, Text, Text]>;

  constructor(connection: Connection, names: Names) {
    this.connection = connection;
    this.names = names;
    this.script = new BatchedScript(connection, 'inspect', true);
  }

  async inspect(entryKey: string): Promise<Inspected> {
    const reply = await this.script.add({ keys: [entryKey, stateKey(entryKey)], args: [] });
    const [now, head, bytes, leasedUntil, dirty, failures, retryAt, error] = reply;
    const number = (text: Text | number): number | undefined =>
      text === null ? undefined : Number(text.toString());
    return {
      now,
      header: readHeader(head),
      bytes,
      leasedUntil: number(leasedUntil),
      dirty: dirty !== null,
      failures: number(failures) ?? 0,
      retryAt: number(retryAt),
      error: error?.toString(),
    };
  }

  /** The whole entry, which may be large. */
  read(entryKey: string): Promise<Buffer | null> {
    return this.connection.run((client) => client.getBuffer(entryKey));
  }

  /** SCAN goes in the order of the keys' hashes, so its first part is a fair sample of any keyspace. */
  async sample(): Promise<EntrySample> {
    const servers = await this.connection.run(async (client) => primaries(client));
    const entryKeys = new Set<string>();
    let scanned = 0;
    let total = 0;
    for (const server of servers) {
      let cursor = '0';
      let seen = 0;
      do {
        const [next, keys] = await this.connection.run(() => server.scan(cursor, 'COUNT', 1000));
        cursor = next;
        seen += keys.length;
        for (const key of keys) if (this.names.ownsEntry(key)) entryKeys.add(key);
      } while (cursor !== '0' && seen < MOST_KEYS_SCANNED / servers.length);
      scanned += seen;
      total += cursor === '0' ? seen : await this.connection.run(() => server.dbsize());
    }
    return { entryKeys: [...entryKeys], weight: total === scanned ? 1 : total / scanned };
  }
}
