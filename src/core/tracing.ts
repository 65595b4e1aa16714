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

  serialize(context: unknown): string {
    return this.telemetry.contextManager.getMetadata(context);
  }

  within<T>(serialized: string, work: () => T): T {
    const { contextManager } = this.telemetry;
    return contextManager.with(contextManager.fromMetadata(contextManager.active(), serialized), work);
  }
}
