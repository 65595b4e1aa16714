import { SHAPES } from '../harness/values.js';

export interface Product {
  id: number;
}

export interface Case {
  make(id: number): Product;
  /** Whether the key names a shop as well as the id. */
  twoFields: boolean;
}

// Cloned, as if they came from a driver. V8 can give each object that a spread made a shape of its own,
// which slows the contenders that keep the very object they are given.
const plain = (id: number): Product => structuredClone(SHAPES['200 B'].make(id));
const dated = (id: number): Product => structuredClone({ ...plain(id), addedAt: new Date(id) });

export const CASES = {
  'a plain value': { make: plain, twoFields: false },
  'a value with a Date': { make: dated, twoFields: false },
  'a two-field key': { make: plain, twoFields: true },
} satisfies Record<string, Case>;

export type CaseName = keyof typeof CASES;
