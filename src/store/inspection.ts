import type { Batcher } from '../core/batcher.js';
import { type Header, readHeader } from '../core/entry.js';
import type { Link } from './link.js';
import { type Names, stateKey } from './names.js';
import { batchedScript, type ScriptCall } from './scripts.js';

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

/** Looks at entries without reading their values, or leaving a trace. */
export class Inspection {
  private readonly link: Link;
  private readonly names: Names;
  private readonly script: Batcher<ScriptCall, [number, Buffer, number, Text, Text, Text, Text, Text]>;

  constructor(link: Link, names: Names) {
    this.link = link;
    this.names = names;
    this.script = batchedScript(link, 'inspect', true);
  }

  async inspect(entryKey: string): Promise<Inspected> {
    const reply = await this.script.add({ keys: [entryKey, stateKey(entryKey)], args: [] });
    const [now, head, bytes, leasedUntil, dirty, failures, retryAt, error] = reply;
    const number = (text: Text): number | undefined => (text === null ? undefined : Number(text.toString()));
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

  /** SCAN goes in the order of the keys' hashes, so its first part is a fair sample of any keyspace. */
  async sample(): Promise<EntrySample> {
    const entryKeys = new Set<string>();
    let scanned = 0;
    let cursor = '0';
    do {
      const [next, keys] = await this.link.run((client) => client.scan(cursor, 'COUNT', 1000));
      cursor = next;
      scanned += keys.length;
      for (const key of keys) if (this.names.ownsEntry(key)) entryKeys.add(key);
    } while (cursor !== '0' && scanned < MOST_KEYS_SCANNED);
    const weight = cursor === '0' ? 1 : (await this.link.run((client) => client.dbsize())) / scanned;
    return { entryKeys: [...entryKeys], weight };
  }
}
