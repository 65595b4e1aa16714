import type { Pace, Plan } from './drive.js';

export function range(length: number, first = 0): number[] {
  return Array.from({ length }, (_, index) => first + index);
}

export function planReads(ids: number[], pace: Pace, rightValue: (id: number) => unknown): Plan {
  const expected = new Map([...new Set(ids)].map((id) => [id, JSON.stringify(rightValue(id))]));
  return { ids, pace, expected };
}

/** Deals the ids to the readers in turn. */
export function deal(ids: number[], readers: number): number[][] {
  return range(readers).map((reader) => ids.filter((_, index) => index % readers === reader));
}

export interface HotLoad {
  readers: number;
  /** For each reader. */
  perSecond: number;
  keys: number;
  seconds: number;
}

/** For each reader, the ids that it reads: the hot keys in turn, each reader starting at another. */
export function hotIds({ readers, perSecond, keys, seconds }: HotLoad): number[][] {
  return range(readers).map((reader) => range(perSecond * seconds, reader).map((turn) => turn % keys));
}
