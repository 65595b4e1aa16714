import type { RefObject } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { KeyRef } from '../../keys/key-state.js';

export function idOf({ key, pattern, version }: KeyRef): string {
  return `${version} ${pattern}\n${key}`;
}

export interface RowOrder {
  readonly rows: readonly KeyRef[];
  /** Defined while the rows are held in another order than the ranking's. */
  readonly sort: (() => void) | undefined;
}

/**
 * The ranking's order, except while someone is using the table: a row that moved would send a click to
 * another key, or lose the focus or the selection. Then rows stay, and new keys only fill free places.
 */
export function useRowOrder(section: RefObject<HTMLElement | null>, ranked: readonly KeyRef[]): RowOrder {
  const shown = useRef<readonly KeyRef[]>([]);
  const [, rerender] = useState({});
  const kept = section.current && isInUse(section.current) ? shown.current : [];
  const keptIds = new Set(kept.map(idOf));
  const newcomers = ranked.filter((key) => !keptIds.has(idOf(key)));
  const rows = [...kept, ...newcomers].slice(0, Math.max(kept.length, ranked.length));
  shown.current = rows;

  function sort(): void {
    shown.current = ranked;
    rerender({});
  }
  return { rows, sort: rows.map(idOf).join() === ranked.map(idOf).join() ? undefined : sort };
}

function isInUse(section: HTMLElement): boolean {
  const selection = getSelection();
  if (selection && !selection.isCollapsed && selection.containsNode(section, true)) return true;
  if (section.matches(':hover, :focus-within')) return true;
  // A finger gives no warning before it lands, so on a touch screen a table in view is in use.
  const { top, bottom } = section.getBoundingClientRect();
  return matchMedia('(pointer: coarse)').matches && bottom > 0 && top < innerHeight;
}
