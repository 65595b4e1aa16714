import { setTimeout as sleep } from 'node:timers/promises';
import { ForewarmError } from '../../errors.js';
import { monotonicNow } from '../../redis/monotonic.js';
import { findLoops, type KeyNode, type Loop, splitNode, type WaitGraph } from './wait-graph.js';

/** Most waits end sooner, and cost the wait graph nothing. */
const FIRST_CHECK_MS = 50;
const LONGEST_CHECK_MS = 250;

/** What a call that waits for inputs needs from whoever runs it. */
export interface WaitingCall {
  /** Frees its slot at the origin. */
  release(): void;
  /** Resolves once it has a slot again. */
  resume(): Promise<unknown>;
  /** Takes these keys out of the batch, by their places in it: it waits for them, so they cannot wait for it. */
  detach(places: number[]): void;
}

/** One `get` or `getMany`. */
export interface Wait {
  readonly inputs: Set<KeyNode>;
  /** A `getMany` may fail before its last key has even missed. */
  finished: boolean;
  fail(error: ForewarmError): void;
}

interface Suspension {
  readonly since: number;
  readonly ended: Promise<void>;
  end(): void;
}

/**
 * Keeps a call that waits for inputs from deadlocking. It holds no slot meanwhile, which the inputs' loads may
 * need, and it looks for loads that wait for it in turn.
 */
export class InputWaits {
  /** How long the call has been without its slot. */
  waitedMs = 0;
  /** The call's own keys, and their places. */
  private readonly own: Map<KeyNode, number>;
  private readonly alone: boolean;
  private readonly graph: WaitGraph;
  private readonly call: WaitingCall;
  private readonly waits = new Set<Wait>();
  private suspension: Suspension | undefined;
  /** Counts the times that the call began to wait, each of which voids a slot that it had asked for. */
  private releases = 0;
  private closed = false;

  constructor(own: readonly KeyNode[], graph: WaitGraph, call: WaitingCall) {
    this.own = new Map(own.map((node, place) => [node, place]));
    this.alone = own.length === 1;
    this.graph = graph;
    this.call = call;
  }

  add(wait: Wait, input: KeyNode): void {
    if (this.closed || wait.finished) return;
    if (this.waits.size === 0) {
      this.releases++;
      this.call.release();
      this.suspension ??= this.suspend();
    }
    this.waits.add(wait);
    wait.inputs.add(input);
    // A moment later, so that the keys which miss together leave the batch together.
    if (this.own.has(input)) setImmediate(() => this.breakLoops(this.directLoops()));
  }

  /**
   * Resolves when the handler may go on, which takes a slot. If it held one while another of its reads still
   * waited, that read's load might never get one, so all of them go on together.
   */
  finish(wait: Wait): Promise<void> | undefined {
    if (this.waits.delete(wait) && this.waits.size === 0 && !this.closed) {
      const { releases } = this;
      void this.call.resume().then(() => releases === this.releases && this.endSuspension());
    }
    return this.suspension?.ended;
  }

  close(): void {
    this.closed = true;
    this.endSuspension();
  }

  private suspend(): Suspension {
    const { promise: ended, resolve: end } = Promise.withResolvers<void>();
    const suspension = { since: monotonicNow(), ended, end };
    void this.watch(suspension);
    return suspension;
  }

  private endSuspension(): void {
    if (this.suspension === undefined) return;
    this.waitedMs += monotonicNow() - this.suspension.since;
    this.suspension.end();
    this.suspension = undefined;
  }

  private async watch(suspension: Suspension): Promise<void> {
    let published = false;
    for (let pause = FIRST_CHECK_MS; ; pause = Math.min(2 * pause, LONGEST_CHECK_MS)) {
      await Promise.race([sleep(pause, undefined, { ref: false }), suspension.ended]);
      if (this.suspension !== suspension) break;
      published = true;
      // The reads report an outage, and end by themselves.
      await this.check().catch(() => {});
    }
    if (published) this.withdraw([...this.own.keys()]);
  }

  private async check(): Promise<void> {
    const { graph, alone } = this;
    const [first, ...others] = this.own.keys();
    if (first === undefined) return;
    const inputs = this.inputs();
    // The others point to the first, so that a large batch does not repeat a long list.
    await Promise.all([
      graph.publish([first], { inputs, alone }),
      graph.publish(others, { inputs: [first], alone }),
    ]);
    this.breakLoops(await findLoops(graph, new Set(this.own.keys()), inputs));
  }

  private inputs(): KeyNode[] {
    return [...this.waits].flatMap(({ inputs }) => [...inputs]);
  }

  private directLoops(): Loop[] {
    return this.inputs().flatMap((input) => (this.own.has(input) ? [{ path: [input], certain: true }] : []));
  }

  /** A batch lets go of the keys on a loop. Once only single keys are left on one, it is a cycle. */
  private breakLoops(loops: readonly Loop[]): void {
    if (this.closed || loops.length === 0) return;
    if (this.alone) {
      for (const { path } of loops.filter(({ certain }) => certain)) {
        for (const wait of this.waits) if (wait.inputs.has(path[0] as KeyNode)) wait.fail(cycle(path));
      }
      return;
    }
    const nodes = [...new Set(loops.map(({ path }) => path.at(-1) as KeyNode))].filter((node) =>
      this.own.has(node),
    );
    const places = nodes.map((node) => this.own.get(node) as number);
    for (const node of nodes) this.own.delete(node);
    this.withdraw(nodes);
    this.call.detach(places);
  }

  private withdraw(nodes: readonly KeyNode[]): void {
    // A record that stays lapses within a second.
    this.graph.publish(nodes, undefined).catch(() => {});
  }
}

function cycle(path: readonly KeyNode[]): ForewarmError {
  const names = [path.at(-1) as KeyNode, ...path].map((node) => splitNode(node).name);
  return new ForewarmError(
    'LOAD_FAILED',
    `These keys are made from each other: ${names.join(' -> ')}. Break the cycle`,
  );
}
