export interface Settings {
  redisUrl: string;
  /** Unique to a run, so that every run starts cold. */
  prefix: string;
  ttlMs: number;
}

/** Calls the origin. `undefined`: it has no such id. */
export type Load = (id: number) => Promise<unknown>;

export interface Reading {
  value?: unknown;
  /** The read could not be answered from the cache. */
  waited: boolean;
}

export interface Closable {
  close(): Promise<unknown>;
}

export interface Cache extends Closable {
  read(id: number): Promise<Reading>;
}

/** A way of caching. It is the default export of a module, which only its own processes import. */
export interface Contender {
  openReader(settings: Settings, load: Load): Promise<Cache>;
  openWorker?(settings: Settings, load: Load): Promise<Closable>;
}

/** What the coordinating process knows of a contender. */
export interface Entrant {
  name: string;
  /** The URL of the contender's module. */
  module: string;
  hasWorkers?: boolean;
}

export async function importContender(module: string): Promise<Contender> {
  return ((await import(module)) as { default: Contender }).default;
}
