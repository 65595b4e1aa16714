import { deltaOf, freshUntil, type Policy } from '../../entries/freshness.js';
import type { Header } from '../../entries/header.js';
import { slugOf } from '../../keys/key.js';
import { type Params, unpackParams } from '../../keys/params.js';
import { isQuarantine } from '../../leases/leases.js';
import type { Operator } from '../operator.js';
import { toJsonForm } from './json-form.js';

export interface KeyRef {
  readonly key: string;
  readonly pattern: string;
  readonly version: number;
}

export interface EntryFacts {
  /** On Redis's clock. */
  readonly writtenAt: number;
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
  /** It killed three workers, and is not loaded until its backoff ends. */
  readonly quarantined: boolean;
  /** It stays for some minutes, even once a load has succeeded. */
  readonly lastError: string | undefined;
  /** In the form of json-form.ts. Undefined if they cannot be told. */
  readonly params: unknown;
}

export async function keyState(
  operator: Operator,
  { key, pattern, version }: KeyRef,
  policy: Policy,
  knownParams?: Params,
): Promise<KeyState> {
  const entryKey = operator.connections.names.entry(pattern, version, key);
  const [{ now, header, bytes, leasedUntil, dirty, failures, retryAt, error }, ranked] = await Promise.all([
    operator.inspection.inspect(entryKey),
    // The entry can be inspected while the queues' Redis is down.
    operator.topKeys.detailsOf(slugOf(pattern, version), key).catch(() => undefined),
  ]);
  const params = knownParams ?? (ranked && unpackParams(ranked.params));
  return {
    key,
    pattern,
    version,
    status: header ? statusOf(header, policy, now) : bytes > 0 ? 'unreadable' : 'missing',
    entry: header && {
      writtenAt: header.writtenAt,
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
    quarantined: isQuarantine(error) && (retryAt ?? 0) > now,
    lastError: error ?? ranked?.error,
    params: params && toJsonForm(params),
  };
}

function statusOf(header: Header, policy: Policy, now: number): KeyState['status'] {
  const overdue = now - freshUntil(header, policy);
  if (header.absent) return 'absent';
  return overdue < 0 ? 'fresh' : overdue < policy.stale ? 'stale' : 'expired';
}
