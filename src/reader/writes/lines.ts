/** The steps that stand in line under one name. */
interface Line {
  length: number;
  /** Resolves when all of them have left. */
  emptied: Promise<unknown>;
}

interface Step {
  readonly names: () => readonly string[];
  /** Set once it has been listed under its names. */
  unlist: (() => void) | undefined;
}

/**
 * Steps that are under way, by the names that they concern, for later steps to wait behind. A step's names are
 * spelled and listed only once somebody looks, which a bulk change rarely meets.
 */
export class Lines {
  private readonly lines = new Map<string, Line>();
  private readonly unlisted = new Set<Step>();

  get empty(): boolean {
    return this.lines.size + this.unlisted.size === 0;
  }

  /** Gives the function by which the step leaves, to be called once. */
  enter(names: () => readonly string[]): () => void {
    const step: Step = { names, unlist: undefined };
    this.unlisted.add(step);
    return () => {
      this.unlisted.delete(step);
      step.unlist?.();
    };
  }

  /** Once these have resolved, every step that is now under one of the names has left. */
  ahead(names: readonly string[]): Promise<unknown>[] {
    for (const step of this.unlisted) step.unlist = this.list(step.names());
    this.unlisted.clear();
    return names.flatMap((name) => this.lines.get(name)?.emptied ?? []);
  }

  private list(names: readonly string[]): () => void {
    const { lines } = this;
    let resolve: () => void;
    const left = new Promise<void>((resolveLeft) => (resolve = resolveLeft));
    for (const name of names) {
      const line = lines.get(name);
      if (line === undefined) {
        lines.set(name, { length: 1, emptied: left });
      } else {
        line.length++;
        line.emptied = line.emptied.then(() => left);
      }
    }
    return () => {
      for (const name of names) if (--(lines.get(name) as Line).length === 0) lines.delete(name);
      resolve();
    };
  }
}
