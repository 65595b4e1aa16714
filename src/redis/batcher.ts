import { nextTick } from './timers.js';

interface Pending<In, Out> {
  readonly item: In;
  resolve(result: Out): void;
  reject(error: unknown): void;
}

export interface BatchLimits<In> {
  /** A batch is closed once its items weigh this much. */
  readonly weight: number;
  readonly weigh?: (item: In) => number;
  readonly inFlight: number;
}

/** Gathers the calls of one turn of the event loop into one. An Error among the results fails its item alone. */
export class Batcher<In, Out> {
  private pending: Pending<In, Out>[] = [];
  private inFlight = 0;
  private scheduled = false;
  private readonly run: (items: In[]) => Promise<(Out | Error)[]>;
  private readonly limits: BatchLimits<In>;

  constructor(run: (items: In[]) => Promise<(Out | Error)[]>, limits: BatchLimits<In>) {
    this.run = run;
    this.limits = limits;
  }

  get size(): number {
    return this.pending.length;
  }

  add(item: In): Promise<Out> {
    if (!this.scheduled) {
      this.scheduled = true;
      nextTick(this.flush);
    }
    return new Promise((resolve, reject) => this.pending.push({ item, resolve, reject }));
  }

  /** A list that is a batch by itself goes at once, without a promise per item. Rejects if any item fails. */
  async addAll(items: In[]): Promise<Out[]> {
    const worthOwnCall =
      items.length * 4 >= this.limits.weight && this.batchLength(items, (item) => item) === items.length;
    if (!worthOwnCall) return Promise.all(items.map((item) => this.add(item)));
    const results = await this.run(items);
    for (const result of results) if (result instanceof Error) throw result;
    return results as Out[];
  }

  private batchLength<T>(list: readonly T[], itemOf: (element: T) => In): number {
    let count = 0;
    for (let weight = 0; weight < this.limits.weight && count < list.length; count++) {
      weight += this.limits.weigh?.(itemOf(list[count] as T)) ?? 1;
    }
    return count;
  }

  private readonly flush = (): void => {
    this.scheduled = false;
    while (this.pending.length > 0 && this.inFlight < this.limits.inFlight) {
      const count = this.batchLength(this.pending, ({ item }) => item);
      void this.send(this.pending.splice(0, count));
    }
  };

  private async send(batch: Pending<In, Out>[]): Promise<void> {
    this.inFlight++;
    try {
      const results = await this.run(batch.map(({ item }) => item));
      batch.forEach(({ resolve, reject }, index) => {
        const result = results[index];
        if (result instanceof Error) reject(result);
        else resolve(result as Out);
      });
    } catch (error) {
      // Those behind it fail too, or each batch in turn would wait out a timeout of its own.
      for (const { reject } of batch.concat(this.pending.splice(0))) reject(error);
    }
    this.inFlight--;
    if (!this.scheduled) this.flush();
  }
}
