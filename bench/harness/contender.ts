export const CLIENTS = ['pipelined', 'unpipelined', 'node-redis'] as const;

/** For the libraries whose memory tiers count keys. */
export const MEMORY_TIER_KEYS = 1_000_000;

/** ioredis or its fork, with or without auto-pipelining; or node-redis, which always pipelines. */
export type Client = (typeof CLIENTS)[number];

export interface Settings {
  redisUrl: string;
  /** Unique to a run, so that every run starts cold. Empty: the contender's own default, if it has one. */
  prefix: string;
  ttlMs: number;
  /** For a contender that is handed its client. The default is `pipelined`. */
  client?: Client | undefined;
  /** The end of the TTL, in which a read makes a library refresh in the background. The default is none. */
  refreshMs?: number | undefined;
  /** Keeps values in the reader's memory too, for a contender that can. There is room for every key. */
  memoryTier?: boolean | undefined;
  /** For a contender that can be told: how many calls the origin takes at once, and how long a read may wait. */
  limits?: { concurrency: number; deadlineMs: number } | undefined;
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

export interface PlainCache extends Closable {
  /** The contender's ordinary call, with nothing wrapped around it. */
  get(id: number): Promise<unknown>;
}

/** A cache that can also tell whether a read waited. */
export interface Cache extends PlainCache {
  read(id: number): Promise<Reading>;
}

/** A way of caching. It is the default export of a module, which only its own processes import. */
export interface Contender<Opened extends PlainCache = Cache> {
  openReader(settings: Settings, load: Load): Promise<Opened>;
  openWorker?(settings: Settings, load: Load): Promise<Closable>;
}

/** What the coordinating process knows of a contender. */
export interface Entrant {
  name: string;
  /** The URL of the contender's module. */
  module: string;
  hasWorkers?: boolean;
}

export async function importContender<Opened extends PlainCache = Cache>(
  module: string,
): Promise<Contender<Opened>> {
  return ((await import(module)) as { default: Contender<Opened> }).default;
}
