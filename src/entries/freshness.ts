import type { Header, Timing } from './header.js';

/** A key's timing, in milliseconds. */
export interface Policy {
  readonly ttl: number;
  readonly jitter: number;
  readonly beta: number;
  readonly stale: number;
  readonly staleIfError: number;
  readonly absentTtl: number;
  readonly wait: number;
  readonly local: number;
}

/** `due` is fresh, and chosen to ask for an early refresh. `stale` is served while it refreshes. */
export type Freshness = 'fresh' | 'due' | 'stale' | 'expired';

const DELTA_FLOOR = 0.02;
const QUEUE_TIME_CLAMP = 0.05;
const AHEAD_SLACK_MS = 150;

/** A deploy that lowers `ttl` also shortens the entries that were written before it. */
function ttlOf(header: Header, policy: Policy): number {
  return Math.min(header.ttl, header.absent ? policy.absentTtl : policy.ttl);
}

export function freshUntil(header: Header, policy: Policy): number {
  return header.writtenAt + ttlOf(header, policy);
}

/** The floor keeps a quick load from leaving a window so narrow that no read falls into it. */
function eagerness(header: Header, policy: Policy): number {
  return Math.max(deltaOf(header, policy), ttlOf(header, policy) * DELTA_FLOOR) * policy.beta;
}

function aheadSlack(ttl: number): number {
  return Math.max(AHEAD_SLACK_MS, ttl * DELTA_FLOOR);
}

/** How long before expiry refresh-ahead begins a load, so that it lands just in time. */
export function aheadLead(header: Header, policy: Policy, chosen?: number): number {
  const ttl = ttlOf(header, policy);
  return Math.min(ttl / 2, chosen ?? 1.25 * deltaOf(header, policy) + aheadSlack(ttl));
}

/** How long before expiry a refresh may begin. Uncapped, a hot key with a slow load refreshes back to back. */
export function maxLead(header: Header, policy: Policy): number {
  const ttl = ttlOf(header, policy);
  const lead = Math.min(ttl / 2, Math.max(ttl / 10, 4 * eagerness(header, policy)));
  if (!header.ahead) return lead;
  // Readers stand down until the refresh-ahead job is late. At the moment it is due, they would race it.
  const due = aheadLead(header, policy);
  return Math.min(lead, due - Math.min(due, aheadSlack(ttl)) / 2);
}

/** XFetch (Vattani, Chierichetti and Lowenstein, 2015). `draw` is uniform between 0 and 1. */
export function xfetch(timeLeft: number, deltaTimesBeta: number, draw: number): boolean {
  return -deltaTimesBeta * Math.log(draw) >= timeLeft;
}

/** `now` is Redis time. `random` is called only within reach of expiry. */
export function freshness(header: Header, policy: Policy, now: number, random: () => number): Freshness {
  const timeLeft = freshUntil(header, policy) - now;
  if (timeLeft <= 0) return !header.absent && -timeLeft < policy.stale ? 'stale' : 'expired';
  if (header.due) return 'due';
  if (timeLeft > maxLead(header, policy)) return 'fresh';
  return xfetch(timeLeft, eagerness(header, policy), random()) ? 'due' : 'fresh';
}

export function usableOnError(header: Header, policy: Policy, now: number): boolean {
  return !header.absent && now - freshUntil(header, policy) < policy.staleIfError;
}

export function jittered(ttl: number, policy: Policy, draw: number): number {
  return Math.max(1, Math.round(ttl * (1 - policy.jitter * draw)));
}

/** How long Redis keeps an entry past its TTL. */
export function grace(policy: Policy): number {
  return Math.max(policy.stale, policy.staleIfError);
}

/** The queue's part is clamped, or a backlog would raise delta, which would raise the backlog. */
export function deltaOf({ loadMs, queueMs }: Timing, policy: Policy): number {
  return loadMs + Math.min(queueMs, policy.ttl * QUEUE_TIME_CLAMP);
}
