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

const ROWS = 150;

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

/** The sizes are those of the values' JSON. */
export const SHAPES = {
  '200 B': product(() => 107),
  '150 to 250 B': product((id) => 57 + (id % 101)),
  '11 KB': {
    make: (id) => range(ROWS).map((position) => row(id, position)),
    belongsTo: (value, id) => (value as Row[] | undefined)?.[ROWS - 1]?.id === id,
  },
} satisfies Record<string, Shape>;

export type Size = keyof typeof SHAPES;
