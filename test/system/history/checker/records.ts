/** Times and spans are in milliseconds, on a monotonic clock that all processes share. */
export interface Span {
  readonly began: number;
  readonly ended: number;
}

/** One key of one pattern, in one version. */
export interface Slot {
  readonly pattern: string;
  readonly id: number;
  readonly version: number;
}

/** What a load or a `set` offered to the cache. */
export interface Offer extends Slot {
  /** Unique in the history, or null for "absent". */
  readonly value: string | null;
  readonly tags: readonly string[];
  /** What its handler read from the cache. */
  readonly inputs?: readonly Answer[];
}

interface CallBase extends Span {
  readonly process: string;
  readonly method: string;
  /** How long the call may take. */
  readonly limit: number;
  /** How much of its time its process spent waiting for a core. */
  readonly starved?: number;
  /** `unsettled`: the recorder gave up on it at `ended`. */
  readonly failure?: { readonly kind: 'coded' | 'uncoded' | 'unsettled'; readonly detail: string };
}

export interface Answer extends Slot {
  readonly value: string | null;
}

export interface Read extends CallBase {
  readonly type: 'read';
  /** Misses and failures give none. */
  readonly answers: readonly Answer[];
  /** It ended before any reply could have come. */
  readonly fromMemory?: boolean;
}

export interface Write extends CallBase {
  readonly type: 'write';
  /** What it invalidates. A refresh invalidates nothing. */
  readonly scope?: string;
  readonly offer?: Offer;
}

export interface Load extends Span {
  readonly type: 'load';
  readonly process: string;
  readonly slot: Slot;
  /** None if the origin failed. */
  readonly offer?: Offer;
  /** When its signal aborted, if that was before it ended. */
  readonly aborted?: number;
  /** When the worker was known to be done with its result. */
  readonly landed?: number;
}

/** A fault that may have cost running loads their leases. */
export interface LeaseLoss extends Span {
  readonly type: 'lease-loss';
  /** Default: every pattern. */
  readonly pattern?: string;
}

export type Call = Read | Write;
export type HistoryRecord = Call | Load | LeaseLoss;

export interface Violation {
  readonly guarantee: 1 | 3 | 4 | 6;
  readonly problem: string;
  readonly records: readonly HistoryRecord[];
}

/** By pattern: `ttl + max(stale, staleIfError)`. */
export type Limits = Readonly<Record<string, { readonly maxAge: number }>>;

/** No scope names a version, since an invalidation reaches the neighbouring ones. */
export const scopes = {
  key: ({ pattern, id }: Slot) => `key ${pattern}:${id}`,
  tag: (tag: string) => `tag ${tag}`,
  all: (pattern: string) => `all ${pattern}`,
};

export function slotName({ pattern, id, version }: Slot): string {
  return `${pattern}:${id} v${version}`;
}
