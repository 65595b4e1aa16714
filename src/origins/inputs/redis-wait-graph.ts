import { BatchedScript } from '../../redis/batched-script.js';
import type { Connections } from '../../redis/connections.js';
import type { Names } from '../../redis/names.js';
import { type KeyNode, splitNode, type WaitGraph, type Waits } from './wait-graph.js';

/** The wait graph of a whole fleet: a short-lived record beside each entry. */
export class RedisWaitGraph implements WaitGraph {
  private readonly names: Names;
  private readonly script: BatchedScript<string | null>;

  constructor({ cache, names }: Connections) {
    this.names = names;
    this.script = new BatchedScript(cache, 'inputWaits');
  }

  publish(nodes: readonly KeyNode[], waits: Waits | undefined): Promise<unknown> {
    return this.run(nodes, waits === undefined ? '' : JSON.stringify(waits));
  }

  async read(nodes: readonly KeyNode[]): Promise<(Waits | undefined)[]> {
    return (await this.run(nodes, false)).map((record) => (record ? JSON.parse(record) : undefined));
  }

  private run(nodes: readonly KeyNode[], record: string | false): Promise<(string | null)[]> {
    return this.script.addAll(
      nodes.map((node) => {
        const { slug, name } = splitNode(node);
        return { keys: [`${this.names.prefix}:w:{${name}}${slug}`], args: [record] };
      }),
    );
  }
}
