import { range } from './plans.js';

interface Row {
  id: number;
  name: string;
  priceCents: number;
  inStock: boolean;
}

export interface Shape {
  make(id: number): unknown;
  /** Cheap enough for a timed loop, where a deep comparison would cost more than the read. */
  belongsTo(value: unknown, id: number): boolean;
}

function row(id: number, position: number): Row {
  return {
    id,
    name: `Film poster no. ${position}`,
    priceCents: 499 + position * 10,
    inStock: position % 3 > 0,
  };
}

function product(descriptionLength: (id: number) => number): Shape {
  const text = 'Printed on heavy matte paper. '.repeat(6);
  return {
    make: (id) => ({ ...row(id, id), description: text.slice(0, descriptionLength(id)) }),
    belongsTo: (value, id) => (value as Row | undefined)?.id === id,
  };
}

function list(rows: number, more: (position: number) => object = () => ({})): Shape {
  return {
    make: (id) => range(rows).map((position) => ({ ...row(id, position), ...more(position) })),
    belongsTo: (value, id) => (value as Row[] | undefined)?.[rows - 1]?.id === id,
  };
}

/** No two values have the same names. */
function keyedByIds(rows: number, nameOf: (rowId: number) => string): Shape {
  const name = (id: number, position: number): string => nameOf(id * 1000 + position * 7);
  return {
    make: (id) => Object.fromEntries(range(rows).map((position) => [name(id, position), row(id, position)])),
    belongsTo: (value, id) => (value as Record<string, Row> | undefined)?.[name(id, rows - 1)]?.id === id,
  };
}

function article(sentence: string): Shape {
  const body = sentence.repeat(11_000 / Buffer.byteLength(sentence));
  return {
    make: (id) => ({ id, body }),
    belongsTo: (value, id) => (value as Row | undefined)?.id === id,
  };
}

/** Other ordinary shapes of about 11 KB. None holds a Date, which JSON would not give back. */
export const LARGE_SHAPES = {
  'rows with lists': list(90, (position) => ({
    tags: ['paper', 'matte', `size-${position}`],
    sizes: [position, 2],
  })),
  'rows with nested rows': list(55, (position) => ({
    variants: range(3).map((n) => ({ sku: `p${position}-${n}`, stock: n * 7, price: 9.99 })),
  })),
  'rows in Korean': list(110, (position) => ({ name: `무광 용지에 인쇄한 영화 포스터 ${position}` })),
  'rows keyed by numbers': keyedByIds(132, (rowId) => `${rowId}`),
  'rows keyed by strings': keyedByIds(126, (rowId) => `sku-${rowId}`),
  'English text': article('Printed on heavy matte paper. '),
  'Korean text': article('두꺼운 무광 용지에 인쇄한 영화 포스터입니다. '),
} satisfies Record<string, Shape>;

/** The sizes are those of the values' JSON. */
export const SHAPES = {
  '200 B': product(() => 107),
  '150 to 250 B': product((id) => 57 + (id % 101)),
  '11 KB': list(150),
  ...LARGE_SHAPES,
} satisfies Record<string, Shape>;

export type Size = keyof typeof SHAPES;
