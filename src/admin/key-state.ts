import { deltaOf, freshUntil, type Policy } from '../entries/freshness.js';
import type { Header } from '../entries/header.js';
import type { Operator } from './operator.js';

export interface KeyRef {
  readonly key: string;
  readonly pattern: string;
  readonly version: number;
}

export interface EntryFacts {
  readonly ageMs: number;
  /** Negative once it is past its TTL. */
  readonly freshForMs: number;
  readonly loadMs: number;
  readonly queueMs: number;
  /** What the early-refresh check reckons a refresh takes. */
  readonly deltaMs: number;
  readonly bytes: number;
  readonly refreshAsked: boolean;
  readonly refreshAhead: boolean;
}

export interface KeyState extends KeyRef {
  /** `expired` is kept only for `staleIfError`. */
  readonly status: 'fresh' | 'stale' | 'expired' | 'absent' | 'missing' | 'unreadable';
  readonly entry: EntryFacts | undefined;
  /** `leftMs` is negative if the worker that holds it has died or hangs. */
  readonly lease: { readonly leftMs: number; readonly invalidated: boolean } | undefined;
  readonly backoff: { readonly leftMs: number; readonly failures: number } | undefined;
  readonly lastError: string | undefined;
}

export async function keyState(
  operator: Operator,
  { key, pattern, version }: KeyRef,
  policy: Policy,
): Promise<KeyState> {
  const entryKey = operator.connections.names.entry(pattern, version, key);
  const { now, header, bytes, leasedUntil, dirty, failures, retryAt, error } =
    await operator.inspection.inspect(entryKey);
  return {
    key,
    pattern,
    version,
    status: header ? statusOf(header, policy, now) : bytes > 0 ? 'unreadable' : 'missing',
    entry: header && {
      ageMs: Math.max(0, now - header.writtenAt),
      freshForMs: freshUntil(header, policy) - now,
      loadMs: header.loadMs,
      queueMs: header.queueMs,
      deltaMs: Math.round(deltaOf(header, policy)),
      bytes,
      refreshAsked: header.due,
      refreshAhead: header.ahead,
    },
    lease: leasedUntil === undefined ? undefined : { leftMs: leasedUntil - now, invalidated: dirty },
    backoff: failures === 0 ? undefined : { leftMs: Math.max(0, (retryAt ?? 0) - now), failures },
    lastError: error,
  };
}

function statusOf(header: Header, policy: Policy, now: number): KeyState['status'] {
  const overdue = now - freshUntil(header, policy);
  if (header.absent) return 'absent';
  return overdue < 0 ? 'fresh' : overdue < policy.stale ? 'stale' : 'expired';
}
