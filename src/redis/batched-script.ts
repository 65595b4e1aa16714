import { Batcher } from './batcher.js';
import { type Client, isCluster, shardOf, slotOf } from './client.js';
import type { Runner } from './connection.js';
import { isAcrossSlots } from './failures.js';
import { callScript, type ScriptName } from './scripts.js';

interface Item {
  readonly keys: readonly string[];
  /**
   * They travel as JSON, whose decoder in Redis refuses a lone surrogate. A number that goes on to a command
   * must be text: Redis 7.2.1 would give a round one an exponent.
   */
  readonly args: readonly (string | number | boolean | Record<string, number>)[];
  readonly bytes?: Buffer;
}

// Both keep one script call to about a millisecond of Redis's time.
const ITEMS_PER_CALL = 128;
const BYTES_PER_ITEM = 4096;

/** Clients of a service that is sharded behind one plain address. Only its first refusal tells. */
const sharded = new WeakSet<Client>();

/**
 * A script that loops over items (see lua/lib/each.lua). Calls from one turn of the event loop travel
 * together: on Cluster per shard, so that one that is down holds up no other.
 */
export class BatchedScript<Reply> {
  private readonly batchers = new Map<string, Batcher<Item, Reply>>();
  private readonly runner: Runner;
  private readonly name: ScriptName;
  private readonly binary: boolean;

  /** Strings in the replies are Buffers where `binary` is set. */
  constructor(runner: Runner, name: ScriptName, binary = false) {
    this.runner = runner;
    this.name = name;
    this.binary = binary;
  }

  add(item: Item): Promise<Reply> {
    return this.batcherOf(shardOf(this.runner.client, firstKey(item))).add(item);
  }

  addAll(items: Item[]): Promise<Reply[]> {
    if (isCluster(this.runner.client)) return Promise.all(items.map((item) => this.add(item)));
    return this.batcherOf('').addAll(items);
  }

  private batcherOf(shard: string): Batcher<Item, Reply> {
    return this.batchers.getOrInsertComputed(
      shard,
      () => new Batcher((items) => this.send(items), { weight: ITEMS_PER_CALL, weigh, inFlight: 4 }),
    );
  }

  private send(items: readonly Item[]): Promise<Reply[]> {
    const { runner } = this;
    const keys = isCluster(runner.client) ? items.map(firstKey) : undefined;
    return runner.run((client) => this.callAsAllowed(client, items), keys);
  }

  private callAsAllowed(client: Client, items: readonly Item[]): Promise<Reply[]> {
    if (items.length === 1) return this.call(client, items);
    if (isCluster(client) || sharded.has(client)) return this.callBySlot(client, items);
    return this.call(client, items).catch((error) => {
      if (!isAcrossSlots(error)) throw error;
      sharded.add(client);
      return this.callBySlot(client, items);
    });
  }

  private async callBySlot(client: Client, items: readonly Item[]): Promise<Reply[]> {
    const bySlot = Map.groupBy(items.keys(), (index) => slotOf(firstKey(items[index] as Item)));
    const replies: Reply[] = new Array(items.length);
    await Promise.all(
      Array.from(bySlot.values(), async (indexes) => {
        const part = await this.call(
          client,
          indexes.map((index) => items[index] as Item),
        );
        part.forEach((reply, position) => {
          replies[indexes[position] as number] = reply;
        });
      }),
    );
    return replies;
  }

  private call(client: Client, items: readonly Item[]): Promise<Reply[]> {
    const keys: string[] = [];
    const args: unknown[] = [];
    const bytes: Buffer[] = [];
    for (const item of items) {
      for (const key of item.keys) keys.push(key);
      for (const arg of item.args) args.push(arg);
      if (item.bytes !== undefined) bytes.push(item.bytes);
    }
    return callScript(client, this.name, { keys, args: [JSON.stringify(args), ...bytes] }, this.binary);
  }
}

function firstKey({ keys }: Item): string {
  return keys[0] as string;
}

function weigh({ bytes }: Item): number {
  return 1 + Math.floor((bytes?.length ?? 0) / BYTES_PER_ITEM);
}
