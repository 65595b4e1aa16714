import type { Reporter } from '../../observability/reporter.js';

const EVERY_MS = 1000;

interface MaintenanceTask {
  readonly name: string;
  readonly run: () => Promise<unknown>;
  running: boolean;
}

/**
 * What a worker does every second. From a process timer, not from a job: a job would be wiped with the
 * data that it should restore.
 */
export class Maintenance {
  private readonly tasks: MaintenanceTask[] = [];
  private readonly reporter: Reporter;
  private timer: NodeJS.Timeout | undefined;

  constructor(reporter: Reporter) {
    this.reporter = reporter;
  }

  /** `name` completes "… failed". A task that is still running skips its turn. */
  add(name: string, run: () => Promise<unknown>): void {
    this.tasks.push({ name, run, running: false });
  }

  start(): void {
    this.timer = setInterval(() => {
      for (const task of this.tasks) if (!task.running) void this.run(task);
    }, EVERY_MS);
  }

  stop(): void {
    clearInterval(this.timer);
    this.timer = undefined;
  }

  private async run(task: MaintenanceTask): Promise<void> {
    task.running = true;
    try {
      await task.run();
    } catch (error) {
      if (this.timer !== undefined) this.reporter.failed(task.name, error);
    }
    task.running = false;
  }
}
