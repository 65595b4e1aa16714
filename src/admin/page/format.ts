import prettyMs from 'pretty-ms';

export const NONE = '–';

export function figure(value: number): string {
  return value.toLocaleString('en', { maximumFractionDigits: value < 10 ? 1 : 0 });
}

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${figure(count)} ${count === 1 ? noun : plural}`;
}

export function span(ms: number): string {
  return prettyMs(Math.round(ms), { unitCount: 2, secondsDecimalDigits: ms < 10_000 ? 1 : 0 });
}

/** Rounded down, so that 100% means no miss at all. */
export function percent(share: number): string {
  return `${Math.floor(share * 10_000) / 100}%`;
}

export function sum<Item>(items: readonly Item[], amount: (item: Item) => number): number {
  return items.reduce((total, item) => total + amount(item), 0);
}

export function versioned(name: string, { version }: { readonly version: number }): string {
  return version === 1 ? name : `${name} v${version}`;
}

/** Null without reads. A read that waits is a miss at once, and a read only when it ends. */
export function hitRatio({ reads, misses }: { reads: number; misses: number }): number | null {
  return reads === 0 ? null : Math.max(0, 1 - misses / reads);
}
