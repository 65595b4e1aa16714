import type { Telemetry } from 'bullmq';

/**
 * Carries a read's trace context to its load. Reads and asks are batched, so the context that is active
 * when a job is added is some other read's: it has to be captured at the call.
 */
export class Tracing {
  readonly telemetry: Telemetry;

  constructor(telemetry: Telemetry) {
    this.telemetry = telemetry;
  }

  capture(): unknown {
    return this.telemetry.contextManager.active();
  }

  /** Nothing for a read outside any trace, or its batch would not join the trace of a later read. */
  serialize(context: unknown): string | undefined {
    const serialized = this.telemetry.contextManager.getMetadata(context);
    return serialized === '{}' ? undefined : serialized;
  }

  within<T>(serialized: string, work: () => T): T {
    const { contextManager } = this.telemetry;
    return contextManager.with(contextManager.fromMetadata(contextManager.active(), serialized), work);
  }
}
