/** A key in one version, as `nodeOf` spells it. */
export type KeyNode = string;

/** What the call that loads a key is waiting for. */
export interface Waits {
  readonly inputs: readonly KeyNode[];
  /** The call loads only this key. In a batch, the inputs may be another key's. */
  readonly alone: boolean;
}

/** Where loads that wait for inputs say so, in order to find those that wait for each other. */
export interface WaitGraph {
  /** The record may lapse after a second. Undefined removes it. */
  publish(nodes: readonly KeyNode[], waits: Waits | undefined): Promise<unknown>;
  read(nodes: readonly KeyNode[]): Promise<(Waits | undefined)[]>;
}

/** A way from a call's inputs back to one of its own keys, which ends the path. */
export interface Loop {
  readonly path: readonly KeyNode[];
  /** No batch is on the way, so the keys really are made from each other. */
  readonly certain: boolean;
}

export function nodeOf({ slug }: { readonly slug: string }, name: string): KeyNode {
  return `${slug} ${name}`;
}

export function splitNode(node: KeyNode): { slug: string; name: string } {
  const space = node.indexOf(' ');
  return { slug: node.slice(0, space), name: node.slice(space + 1) };
}

/** The shortest loop to each of `own` that has one. */
export async function findLoops(
  graph: WaitGraph,
  own: ReadonlySet<KeyNode>,
  inputs: readonly KeyNode[],
): Promise<Loop[]> {
  const ways = new Map<KeyNode, Loop>(inputs.map((input) => [input, { path: [input], certain: true }]));
  for (let level = [...ways.keys()]; level.length > 0;) {
    const others = level.filter((node) => !own.has(node));
    const records = await graph.read(others);
    level = [];
    for (const [index, waits] of records.entries()) {
      const { path, certain } = ways.get(others[index] as KeyNode) as Loop;
      for (const input of waits?.inputs ?? []) {
        if (ways.has(input)) continue;
        ways.set(input, { path: [...path, input], certain: certain && waits?.alone === true });
        level.push(input);
      }
    }
  }
  return [...own].flatMap((node) => ways.get(node) ?? []);
}

/** For loads that all run in this process. */
export class MemoryWaitGraph implements WaitGraph {
  private readonly records = new Map<KeyNode, Waits>();

  async publish(nodes: readonly KeyNode[], waits: Waits | undefined): Promise<void> {
    for (const node of nodes) {
      if (waits === undefined) this.records.delete(node);
      else this.records.set(node, waits);
    }
  }

  async read(nodes: readonly KeyNode[]): Promise<(Waits | undefined)[]> {
    return nodes.map((node) => this.records.get(node));
  }
}
