import { LRUCache } from 'lru-cache';
import type { Definition } from '../keys/key.js';
import type { Params } from '../keys/params.js';
import type { ReplyAddress } from '../leases/replies.js';
import { increment } from '../observability/counters.js';
import type { Reason } from '../observability/events.js';
import type { Reporter } from '../observability/reporter.js';
import type { JobUrgency } from '../queue/job.js';
import type { Producer } from '../queue/producer.js';

/** A key that may be asked for. */
export interface ParsedKey {
  readonly definition: Definition;
  readonly params: Params;
  readonly name: string;
  readonly entryKey: string;
  /** Set where it is an input of a load: see `InputObserver`. */
  readonly depth?: number | undefined;
  /** From `Tracing.capture`. */
  readonly traceContext?: unknown;
}

const LEAST_GATE_MS = 250;
const GREATEST_GATE_MS = 2000;

/**
 * Asks for the loads that no read waits for. `Producer` makes each part of a BullMQ job, and in a worker
 * src/worker/jobs.ts hands that to the origin's dispatcher.
 */
export class RefreshRequests {
  /** By entry key: the entry whose refresh was last asked for, and until when that is not repeated. */
  private readonly gates = new LRUCache<string, { seen: number; until: number }>({ max: 10_000 });
  private readonly inFlight = new Set<Promise<unknown>>();
  private readonly producer: Producer;
  private readonly reporter: Reporter;

  constructor(producer: Producer, reporter: Reporter) {
    this.producer = producer;
    this.reporter = reporter;
  }

  /** Resolves once the key has a job. */
  async send(
    parsed: ParsedKey,
    urgency: JobUrgency,
    reason: Reason,
    seen: number,
    replyTo?: ReplyAddress,
  ): Promise<void> {
    const { definition, params, name } = parsed;
    const trace = reportRequest(this.reporter, parsed, reason);
    await this.producer.enqueue(definition, urgency, {
      key: name,
      reason,
      params: definition.naming.pack(params),
      seen,
      trace,
      replyTo,
    });
  }

  /**
   * Asks without being awaited, once per entry for about as long as its refresh takes. The gate then
   * opens again, so that a lost job delays a refresh and cannot prevent it. `seen` is the entry's write time, and
   * `delta` how long its refresh is expected to take, in ms.
   */
  inBackground(parsed: ParsedKey, reason: Reason, seen: number, delta: number): void {
    const now = performance.now();
    const gate = this.gates.get(parsed.entryKey);
    if (gate?.seen === seen && now < gate.until) return;
    this.gates.set(parsed.entryKey, {
      seen,
      until: now + Math.min(Math.max(delta, LEAST_GATE_MS), GREATEST_GATE_MS),
    });
    const sent: Promise<unknown> = this.send(parsed, 'refresh', reason, seen)
      .catch((error) => error.code === 'CLOSED' || this.reporter.failed('asking for a refresh', error))
      .then(() => this.inFlight.delete(sent));
    this.inFlight.add(sent);
  }

  /** Settles once the background requests made so far have been sent. */
  flushed(): Promise<unknown> {
    return Promise.all(this.inFlight);
  }
}

/** Counts a request for a load, and gives the trace context that it carries. */
export function reportRequest(
  reporter: Reporter,
  { definition, name, traceContext }: ParsedKey,
  reason: Reason,
): string | undefined {
  increment(reporter.countersOf(definition).asks, reason);
  if (reporter.listening) reporter.emit({ type: 'ask', pattern: definition.pattern, key: name, reason });
  return traceContext === undefined ? undefined : reporter.tracing?.serialize(traceContext);
}
