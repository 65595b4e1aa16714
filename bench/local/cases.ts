import { SHAPES } from '../values.js';

export interface Product {
  id: number;
}

export interface Case {
  make(id: number): Product;
  /** Whether the key names a shop as well as the id. */
  twoFields: boolean;
}

const plain = SHAPES['200 B'].make;

export const CASES = {
  'a plain value': { make: plain, twoFields: false },
  'a value with a Date': { make: (id) => ({ ...plain(id), addedAt: new Date(id) }), twoFields: false },
  'a two-field key': { make: plain, twoFields: true },
} satisfies Record<string, Case>;

export type CaseName = keyof typeof CASES;
