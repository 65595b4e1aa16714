import prettyMs from 'pretty-ms';

export function figure(value: number): string {
  return value.toLocaleString('en', { maximumFractionDigits: value < 10 ? 1 : 0 });
}

export function counted(count: number, noun: string): string {
  return `${figure(count)} ${noun}${count === 1 ? '' : 's'}`;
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
