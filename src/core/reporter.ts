import { type Logger, pino } from 'pino';
import { messageOf } from './errors.js';
import type { ForewarmEvent } from './events.js';

const REPEAT_WARNINGS_AFTER_MS = 10_000;

/** Where events and background failures go. */
export class Reporter {
  readonly log: Logger;
  /** Hot paths check this before they build an event. */
  readonly listening: boolean;
  private readonly onEvent: ((event: ForewarmEvent) => unknown) | undefined;
  private readonly warnedAt = new Map<string, number>();

  constructor(logger: Logger | undefined, onEvent: ((event: ForewarmEvent) => unknown) | undefined) {
    this.log = logger ?? pino({ name: 'forewarm' });
    this.onEvent = onEvent;
    this.listening = onEvent !== undefined;
  }

  emit(event: ForewarmEvent): void {
    try {
      const result = this.onEvent?.(event);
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
    this.log.warn({ error: messageOf(thrown) }, `${during} failed`);
  }
}
