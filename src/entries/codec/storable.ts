import { inspect, types } from 'node:util';
import { messageOf } from '../../errors.js';
import { isObject, TYPED_ARRAYS } from './children.js';
import { type CustomType, type Instances, typeOfInstance } from './custom-types.js';
import { isSame, type Shapes } from './shape-table.js';

const MAX_DEPTH = 100;
/** As many as msgpackr gives one-byte ids to. It defines further ones inline. */
const MAX_SHAPES = 32;
const MAX_RECORD_FIELDS = 256;
const MAX_NESTED_FIELDS = 16;
const LIKE_AN_ID = /^\d|\d{3}/;
/** msgpackr keeps an object for each name that it writes, which is too dear past this many. */
const MAX_PACKED_FIELDS = 2000;

export class Unstorable extends Error {
  readonly path: string[] = [];

  describe(root: string): string {
    return `${root}${this.path.slice(0, 12).join('')}${this.path.length > 12 ? '…' : ''} ${this.message}`;
  }
}

export class UnknownClass extends Unstorable {}

// msgpackr gives these names a meaning, and the shape table cannot hold an empty one.
const RESERVED_FIELD = /^(?:__proto__|__keys__|constructor|toJSON|hasOwnProperty|)$/;

const OUTSIDE_ASCII = /\P{ASCII}/u;
/** What fake timers put in the place of Date. */
const DATE_CLASS = /^(?:Date|ClockDate|MockDate)$/;
/** The one that msgpackr recognises, unless fake timers were on as this was loaded. */
const REAL_DATE: unknown = Date.name === 'Date' ? Date.prototype : undefined;
const TYPED_ARRAY_NAMES = new Set(TYPED_ARRAYS.map(({ name }) => name));

export interface SizeLimit {
  readonly bytes: number;
  /** As an error gives it, such as `16 MB`. */
  readonly name: string;
}

/** What the encoder needs to know of a value. */
export interface Findings {
  /** It holds something that MessagePack would alter, such as -0, a lone surrogate or a hole. */
  readonly needsV8: boolean;
  /** The field names of its first distinct object shapes. */
  readonly shapes: Shapes;
  /** How many of its strings are not ASCII; -Infinity if they must not be stored together. */
  readonly wideStrings: number;
  /** Undefined if it holds none of a custom type. */
  readonly instances: Instances | undefined;
}

/** Checks that a value will come back as it is. Throws `Unstorable`, with the path, if not. */
export function validate(value: unknown, limit: SizeLimit, customTypes: readonly CustomType[]): Findings {
  const walk = new Walk(limit, customTypes);
  walk.visit(value);
  return walk;
}

class Walk implements Findings {
  needsV8 = false;
  wideStrings = 0;
  readonly shapes: string[][] = [];
  instances: Instances | undefined = undefined;
  private readonly ancestors: object[] = [];
  private lastDictionary: string[] | undefined = undefined;
  private bytesLeft: number;
  private readonly limit: SizeLimit;
  private readonly customTypes: readonly CustomType[];

  constructor(limit: SizeLimit, customTypes: readonly CustomType[]) {
    this.bytesLeft = limit.bytes;
    this.limit = limit;
    this.customTypes = customTypes;
  }

  visit(value: unknown): void {
    this.spend(typeof value === 'string' ? value.length + 1 : 1);
    switch (typeof value) {
      case 'string':
        if (!OUTSIDE_ASCII.test(value)) return;
        // 0.1.0 would drop a byte order mark from the start of such a bundle, and cut every string wrongly.
        this.wideStrings += value.startsWith('\ufeff') ? -Infinity : 1;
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
    if (this.bytesLeft < 0) throw new Unstorable(`takes it past the limit of ${this.limit.name}`);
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
    const type = typeOfInstance(this.customTypes, value);
    if (type !== undefined) {
      this.instance(value, type);
    } else if (Array.isArray(value)) {
      this.items(value);
    } else if (prototype === null || (name === 'Object' && Object.getPrototypeOf(prototype) === null)) {
      this.needsV8 = true;
      this.fields(value);
    } else {
      this.builtIn(value, prototype, String(name || 'a class'));
    }
  }

  private instance(value: object, type: CustomType): void {
    this.instances ??= new Map();
    const instance = this.instances.getOrInsertComputed(value, () => ({
      name: type.name,
      stored: encodeInstance(value, type),
    }));
    this.visit(instance.stored);
  }

  /** Built-ins are told by name and brand, since under Jest they may come from another realm. */
  private builtIn(value: object, prototype: object, name: string): void {
    let index = 0;
    if (types.isDate(value) && DATE_CLASS.test(name)) {
      // MessagePack's timestamp goes through fractions of a second, which round far from the epoch.
      const time = value.getTime();
      if (!(prototype === REAL_DATE && time >= 0 && time < 2 ** 42)) this.needsV8 = true;
    } else if (TYPED_ARRAY_NAMES.has(name) && types.isTypedArray(value)) {
      if (name === 'Float16Array' || !TYPED_ARRAYS.some((type) => type.prototype === prototype))
        this.needsV8 = true;
      this.spend(value.byteLength);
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
      throw new UnknownClass(`is an instance of ${name}, which would not come back as one`);
    }
  }

  private fields(value: object): void {
    const fields = Object.keys(value);
    if (!this.shapes.some((shape) => isSame(shape, fields))) this.newShape(value, fields);
    for (const field of fields) this.child((value as Record<string, unknown>)[field], field);
    for (const symbol of Object.getOwnPropertySymbols(value)) {
      if (symbol !== inspect.custom && Object.prototype.propertyIsEnumerable.call(value, symbol)) {
        throw new Unstorable(`has the symbol key ${String(symbol)}, which cannot be stored`);
      }
    }
  }

  private newShape(value: object, fields: string[]): void {
    this.needsV8 ||=
      fields.length > MAX_PACKED_FIELDS ||
      fields.some((field) => RESERVED_FIELD.test(field) || !field.isWellFormed());
    const recurs =
      fields.length <= MAX_RECORD_FIELDS && !!this.lastDictionary && isSame(this.lastDictionary, fields);
    if (!recurs && isDictionary(value, fields)) this.lastDictionary = fields;
    else if (this.shapes.length < MAX_SHAPES) this.shapes.push(fields);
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

function encodeInstance(instance: object, type: CustomType): unknown {
  try {
    return type.encode(instance);
  } catch (error) {
    throw new Unstorable(`is a ${type.name} whose encode threw: ${messageOf(error)}`);
  }
}

/**
 * Whether an object's names look like data, such as ids, which other values will not share. In the table
 * they would cost each hit a new table and a compiled reader. A wrong guess only costs time.
 */
function isDictionary(value: object, fields: readonly string[]): boolean {
  if (fields.length > MAX_RECORD_FIELDS) return true;
  if (2 * fields.filter((field) => LIKE_AN_ID.test(field)).length > fields.length) return true;
  return fields.length > MAX_NESTED_FIELDS && Object.values(value).every(isObject);
}
