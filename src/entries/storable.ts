import { inspect, types } from 'node:util';
import { isSame, type Shapes } from './shape-table.js';

export const MAX_DEPTH = 100;
/** As many as msgpackr gives one-byte ids to. It defines further ones inline. */
const MAX_SHAPES = 32;
/** An object with more is a dictionary. Its shape is unlikely to recur, so compiling a reader for it is wasted. */
const MAX_RECORD_FIELDS = 256;

export class Unstorable extends Error {
  readonly path: string[] = [];

  describe(root: string): string {
    return `${root}${this.path.slice(0, 12).join('')}${this.path.length > 12 ? '…' : ''} ${this.message}`;
  }
}

// msgpackr gives these names a meaning, and the shape table cannot hold an empty one.
const RESERVED_FIELD = /^(?:__proto__|__keys__|constructor|toJSON|hasOwnProperty|)$/;

export interface Survey {
  /** It holds something that MessagePack would alter, such as -0, a lone surrogate or a hole; or a dictionary. */
  readonly needsV8: boolean;
  /** The field names of its first distinct object shapes. */
  readonly shapes: Shapes;
}

/** Checks that a value will come back as it is. Throws `Unstorable`, with the path, if not. */
export function survey(value: unknown, maxBytes: number, limitName: string): Survey {
  const walk = new Walk(maxBytes, limitName);
  walk.visit(value);
  return walk;
}

class Walk implements Survey {
  needsV8 = false;
  readonly shapes: string[][] = [];
  private readonly ancestors: object[] = [];
  private bytesLeft: number;
  private readonly limitName: string;

  constructor(maxBytes: number, limitName: string) {
    this.bytesLeft = maxBytes;
    this.limitName = limitName;
  }

  visit(value: unknown): void {
    this.spend(typeof value === 'string' ? value.length + 1 : 1);
    switch (typeof value) {
      case 'string':
        if (!value.isWellFormed()) this.needsV8 = true;
        return;
      case 'number':
        if (Object.is(value, -0)) this.needsV8 = true;
        return;
      case 'bigint':
        if (BigInt.asIntN(64, value) !== value) this.needsV8 = true;
        return;
      case 'object':
        if (value !== null) this.enter(value);
        return;
      case 'function':
      case 'symbol':
        throw new Unstorable(`is a ${typeof value}, which cannot be stored`);
    }
  }

  // A lower bound on the encoded size: it stops a walk over something vast, or vastly shared, early.
  private spend(bytes: number): void {
    this.bytesLeft -= bytes;
    if (this.bytesLeft < 0) throw new Unstorable(`takes it past the limit of ${this.limitName}`);
  }

  private enter(value: object): void {
    if (this.ancestors.includes(value)) throw new Unstorable('is a circular reference (a cycle)');
    if (this.ancestors.length >= MAX_DEPTH) {
      throw new Unstorable(`is nested past the limit of ${MAX_DEPTH} levels`);
    }
    this.ancestors.push(value);
    const prototype: object | null = Object.getPrototypeOf(value);
    if (prototype === Object.prototype) this.fields(value);
    else if (prototype === Array.prototype) this.items(value as unknown[]);
    else this.other(value, prototype);
    this.ancestors.pop();
  }

  private other(value: object, prototype: object | null): void {
    const name: unknown = prototype?.constructor?.name;
    // Built-ins are told by name and brand, since under Jest they come from another realm.
    if (prototype === null || (name === 'Object' && Object.getPrototypeOf(prototype) === null)) {
      this.needsV8 = true;
      this.fields(value);
    } else if (name === 'Array' && Array.isArray(value)) {
      this.needsV8 = true;
      this.items(value);
    } else {
      this.builtIn(value, name);
    }
  }

  private builtIn(value: object, name: unknown): void {
    let index = 0;
    if (name === 'Date' && types.isDate(value)) {
      // MessagePack's timestamp goes through fractions of a second, which round far from the epoch.
      const time = value.getTime();
      if (!(value instanceof Date && time >= 0 && time < 2 ** 42)) this.needsV8 = true;
    } else if (name === 'Buffer' && Buffer.isBuffer(value)) {
      this.spend(value.length);
    } else if (name === 'Map' && types.isMap(value)) {
      if (!(value instanceof Map)) this.needsV8 = true;
      for (const [key, item] of value) {
        this.child(key, index);
        this.child(item, typeof key === 'string' ? key : index);
        index++;
      }
    } else if (name === 'Set' && types.isSet(value)) {
      if (!(value instanceof Set)) this.needsV8 = true;
      for (const item of value) this.child(item, index++);
    } else {
      throw new Unstorable(
        `is an instance of ${String(name || 'a class')}, which would not come back as one. Convert it to plain data, or give the key a codec`,
      );
    }
  }

  private fields(value: object): void {
    const fields = Object.keys(value);
    if (!this.shapes.some((shape) => isSame(shape, fields))) {
      if (fields.length > MAX_RECORD_FIELDS) this.needsV8 = true;
      else if (fields.some((field) => RESERVED_FIELD.test(field) || !field.isWellFormed()))
        this.needsV8 = true;
      if (this.shapes.length < MAX_SHAPES) this.shapes.push(fields);
    }
    for (const field of fields) this.child((value as Record<string, unknown>)[field], field);
    for (const symbol of Object.getOwnPropertySymbols(value)) {
      if (symbol !== inspect.custom && Object.prototype.propertyIsEnumerable.call(value, symbol)) {
        throw new Unstorable(`has the symbol key ${String(symbol)}, which cannot be stored`);
      }
    }
  }

  private items(value: unknown[]): void {
    let present = 0;
    for (let index = 0; index < value.length; index++) {
      if (index in value) present++;
      else this.needsV8 = true;
      this.child(value[index], index);
    }
    const named = Object.keys(value)[present];
    if (named !== undefined) {
      throw new Unstorable(`is an array with the property "${named}", which cannot be stored`);
    }
  }

  private child(value: unknown, step: string | number): void {
    try {
      this.visit(value);
    } catch (error) {
      if (error instanceof Unstorable)
        error.path.unshift(typeof step === 'number' ? `[${step}]` : `.${step}`);
      throw error;
    }
  }
}
