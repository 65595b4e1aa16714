import { Redis } from 'ioredis';
import { median } from 'simple-statistics';
import { formatFigure, renderTable } from '../harness/report/table.js';

/** What it costs. For a count, such as of connections, only `own` is set. */
interface Cell {
  readonly own: number;
  readonly redisMs?: number;
}

export interface Timed<Result> {
  /** Runs before each call, outside the clock. */
  prepare?(): Promise<unknown>;
  call(): Promise<Result>;
  /** Throws if the result is wrong. Outside the clock. */
  check(result: Result): unknown;
  /** How many calls make a sample, for those too quick to be timed singly. */
  readonly calls?: number;
  readonly samples?: number;
}

/** Collects each row twice, at the usual size and then at ten times it. */
export class Sheet {
  readonly redisUrl: string;
  readonly redis: Redis;
  private readonly rows = new Map<string, Cell[]>();

  constructor(redisUrl: string) {
    this.redisUrl = redisUrl;
    this.redis = new Redis(redisUrl);
  }

  note(label: string, own: number, redisMs?: number): void {
    this.rows.set(label, [...(this.rows.get(label) ?? []), { own, ...(redisMs && { redisMs }) }]);
  }

  /** Notes the median sample, which leaves out the first one's compiling and connecting. */
  async time<Result>(label: string, timed: Timed<Result>): Promise<void> {
    const { calls = 1, samples = 3 } = timed;
    const elapsed: number[] = [];
    const inRedis: number[] = [];
    for (let sample = 0; sample < samples; sample++) {
      await timed.prepare?.();
      const before = await this.server();
      const start = performance.now();
      let result = await timed.call();
      for (let call = 1; call < calls; call++) result = await timed.call();
      elapsed.push((performance.now() - start) / calls);
      inRedis.push(((await this.server()).cpuMs - before.cpuMs) / calls);
      await timed.check(result);
    }
    this.note(label, median(elapsed), median(inRedis));
  }

  /** Redis's running totals. `commands` includes those that scripts call. */
  async server(): Promise<{ cpuMs: number; commands: number; connections: number }> {
    const info = await this.redis.info('cpu', 'stats', 'clients');
    const field = (name: string): number => Number(new RegExp(`^${name}:(.*)`, 'm').exec(info)?.[1]);
    return {
      cpuMs: 1000 * (field('used_cpu_user') + field('used_cpu_sys')),
      commands: field('total_commands_processed'),
      connections: field('connected_clients'),
    };
  }

  render(): string {
    return renderTable(
      ['Usual', 'Ten times', 'Growth', 'Redis CPU, usual', 'Ten times'],
      Array.from(this.rows, ([label, cells]) => {
        const [usual, large] = cells as [Cell, Cell];
        return [
          label,
          ...cells.map(({ own }) => formatFigure(own)),
          (large.own / usual.own).toFixed(1),
          ...cells.map(({ redisMs }) => (redisMs === undefined ? '' : formatFigure(redisMs))),
        ];
      }),
    );
  }
}
