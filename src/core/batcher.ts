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
      process.nextTick(this.flush);
    }
    return new Promise((resolve, reject) => this.pending.push({ item, resolve, reject }));
  }

  private readonly flush = (): void => {
    this.scheduled = false;
    while (this.pending.length > 0 && this.inFlight < this.limits.inFlight) {
      let count = 0;
      for (let weight = 0; weight < this.limits.weight && count < this.pending.length; count++) {
        weight += this.limits.weigh?.((this.pending[count] as Pending<In, Out>).item) ?? 1;
      }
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
