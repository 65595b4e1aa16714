import type { Telemetry } from 'bullmq';
import { type Logger, pino } from 'pino';
import { runInCleanContext } from '../async-context.js';
import { messageOf } from '../errors.js';
import type { Definition } from '../keys/key.js';
import { Counters } from './counters.js';
import type { ForewarmEvent } from './events.js';
import { Tracing } from './tracing.js';

const REPEAT_WARNINGS_AFTER_MS = 10_000;

/** A pino logger of any version, such as Fastify's. */
export interface PinoLogger extends Pick<Logger, 'level' | 'debug' | 'info' | 'warn' | 'error'> {
  child(bindings: object): unknown;
}

export interface Observers {
  readonly logger?: PinoLogger | undefined;
  readonly onEvent?: ((event: ForewarmEvent) => unknown) | undefined;
  readonly telemetry?: Telemetry | undefined;
}

export interface Tracked {
  readonly definition: Definition;
  readonly counters: Counters;
}

/** Where counts, events and background failures go. */
export class Reporter {
  readonly log: Logger;
  /** Hot paths check this before they build an event. */
  readonly listening: boolean;
  readonly tracing: Tracing | undefined;
  /** By definition id. */
  readonly tracked = new Map<string, Tracked>();
  private readonly onEvent: ((event: ForewarmEvent) => unknown) | undefined;
  private readonly warnedAt = new Map<string, number>();

  constructor({ logger, onEvent, telemetry }: Observers) {
    this.tracing = telemetry && new Tracing(telemetry);
    this.log = (logger as Logger | undefined) ?? pino({ name: 'forewarm' });
    this.onEvent = onEvent;
    this.listening = onEvent !== undefined;
  }

  countersOf(definition: Definition): Counters {
    let tracked = this.tracked.get(definition.id);
    if (tracked === undefined) {
      tracked = { definition, counters: new Counters() };
      this.tracked.set(definition.id, tracked);
    }
    return tracked.counters;
  }

  /** Requests share batches, loads and connections, so the current async context may be any one's. */
  emit(event: ForewarmEvent): void {
    try {
      const result = runInCleanContext(() => this.onEvent?.(event));
      if (result instanceof Promise) result.catch((error) => this.warn('onEvent', error));
    } catch (error) {
      this.warn('onEvent', error);
    }
  }

  failed(during: string, thrown: unknown): void {
    this.warn(during, thrown);
    // Only the message: ioredis errors carry the command's arguments, which are values and passwords.
    if (this.listening) this.emit({ type: 'error', during, error: new Error(messageOf(thrown)) });
  }

  private warn(during: string, thrown: unknown): void {
    const now = performance.now();
    if (now - (this.warnedAt.get(during) ?? Number.NEGATIVE_INFINITY) < REPEAT_WARNINGS_AFTER_MS) return;
    this.warnedAt.set(during, now);
    runInCleanContext(() => this.log.warn({ error: messageOf(thrown) }, `${during} failed`));
  }
}
