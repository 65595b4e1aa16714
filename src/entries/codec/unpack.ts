import { isAscii, transcode } from 'node:buffer';
import { LRUCache } from 'lru-cache';
import { TYPED_ARRAYS } from './children.js';

/*
 * Reads the MessagePack that msgpackr writes for storable values. Its own reader is up to several times
 * slower on three ordinary kinds of value: rows after a burst of misses (see `compile`), objects keyed by
 * ids, and text outside ASCII.
 *
 * The state is the module's, which is the fastest place for it. No other code runs during a read.
 */
const EMPTY: Buffer = Buffer.alloc(0);
let source = EMPTY;
let position = 0;
let end = 0;
let shapes: readonly Shape[] = [];
/** The source from `windowStart` to `windowEnd` as Latin-1. Slicing it is far cheaper than making a string. */
let window = '';
let windowStart = 0;
let windowEnd = 0;
let bundle: { wide: string; wideAt: number; ascii: string; asciiAt: number; end: number } | undefined;

/** Makes one object of a known shape from the values that come next. */
export type Shape = () => object;

/** Throws unless the bytes from `start` to `stop` are exactly one value. Record `0x40 + n` has shape `n`. */
export function unpack(bytes: Buffer, start: number, stop: number, known: readonly Shape[]): unknown {
  source = bytes;
  position = start;
  end = stop;
  shapes = known;
  windowEnd = 0;
  try {
    const value = read();
    if (position > end || (bundle?.end ?? position) !== end) throw corrupt();
    return value;
  } finally {
    source = EMPTY;
    window = '';
    bundle = undefined;
  }
}

function corrupt(): Error {
  return new Error('The value is cut short, or is not one that Forewarm wrote');
}

function read(): unknown {
  const token = source[position++] as number;
  if (token < 0x40) return token;
  if (token < 0x80) return (shapes[token - 0x40] ?? unknownShape)();
  if (token < 0x90) return readMap(token - 0x80);
  if (token < 0xa0) return readArray(token - 0x90);
  if (token < 0xc0) return readString(token - 0xa0);
  switch (token) {
    case 0xc0:
      return null;
    case 0xc2:
      return false;
    case 0xc3:
      return true;
    case 0xcc:
      return source[position++];
    case 0xcd:
      return uint16();
    case 0xce:
      return uint32();
    case 0xcb:
      return readDouble();
    case 0xc1:
      return readBundled();
    default:
      return token >= 0xe0 ? token - 0x100 : readRarer(token);
  }
}

function readRarer(token: number): unknown {
  if (token === 0xd4) return readMarked();
  if (token === 0xd6 || token === 0xd7) return readExtension(token === 0xd6 ? 4 : 8);
  if (token >= 0xde) return readMap(readLength(token - 0xdd));
  if (token >= 0xdc) return readArray(readLength(token - 0xdb));
  if (token >= 0xd9) return readString(readLength(token - 0xd9));
  if (token === 0xd3) return source.readBigInt64BE(skip(8));
  if (token >= 0xd0 && token <= 0xd2) return source.readIntBE(skip(1 << (token - 0xd0)), 1 << (token - 0xd0));
  if (token >= 0xc7 && token <= 0xc9) return readExtension(readLength(token - 0xc7));
  if (token >= 0xc4 && token <= 0xc6) return Buffer.from(copyBytes(readLength(token - 0xc4)));
  throw corrupt();
}

/** Moves past some bytes, and tells where they began. */
function skip(length: number): number {
  if (!(length <= end - position)) throw corrupt();
  position += length;
  return position - length;
}

function uint16(): number {
  return ((source[position++] as number) << 8) | (source[position++] as number);
}

function uint32(): number {
  return uint16() * 0x10000 + uint16();
}

/** A length of 1, 2 or 4 bytes, for the widths 0, 1 and 2. */
function readLength(width: number): number {
  return width === 0 ? (source[position++] as number) : width === 1 ? uint16() : uint32();
}

const double = new DataView(new ArrayBuffer(8));

function readDouble(): number {
  double.setUint32(0, uint32());
  double.setUint32(4, uint32());
  return double.getFloat64(0);
}

function copyBytes(length: number): ArrayBuffer {
  return new Uint8Array(source.subarray(skip(length), position)).buffer;
}

function readArray(length: number): unknown[] {
  if (length > end - position) throw corrupt();
  const items = new Array(length);
  for (let index = 0; index < length; index++) items[index] = read();
  return items;
}

function readMap(size: number): Map<unknown, unknown> {
  const map = new Map();
  for (let index = 0; index < size; index++) map.set(read(), read());
  return map;
}

const WINDOW_BYTES = 16 * 1024;
/** From this length on, a call into Node.js is faster than a loop. */
const LONG_STRING_BYTES = 400;

function readString(length: number): string {
  const start = skip(length);
  const stop = position;
  const bytes = source;
  if (length >= LONG_STRING_BYTES) {
    const text = bytes.subarray(start, stop);
    // V8 decodes UTF-8 at a quarter of the speed of this detour.
    return isAscii(text) ? text.toString('latin1') : transcode(text, 'utf8', 'utf16le').toString('utf16le');
  }
  let bits = 0;
  for (let at = start; at < stop; at++) bits |= bytes[at] as number;
  if (bits >= 0x80) return bytes.toString('utf8', start, stop);
  if (stop > windowEnd || start < windowStart) {
    windowStart = start;
    windowEnd = Math.min(end, start + WINDOW_BYTES);
    window = bytes.toString('latin1', windowStart, windowEnd);
  }
  return window.slice(start - windowStart, stop - windowStart);
}

const TIMESTAMP = 0xff;
const BUNDLE = 0x62;
const TYPED_ARRAY = 0x74;

function readExtension(length: number): unknown {
  const type = source[skip(1)];
  if (type === TIMESTAMP && (length === 4 || length === 8)) return readDate(length === 8);
  if (type === BUNDLE) return readBundle(length);
  const typedArray = type === TYPED_ARRAY ? TYPED_ARRAYS[source[skip(1)] as number] : undefined;
  if (typedArray === undefined) throw corrupt();
  return new typedArray(copyBytes(length - 1));
}

/** Seconds in 32 bits, or nanoseconds in 30 and seconds in 34. */
function readDate(withNanoseconds: boolean): Date {
  const high = withNanoseconds ? uint32() : 0;
  return new Date(((high & 3) * 2 ** 32 + uint32()) * 1000 + (high >>> 2) / 1e6);
}

/** Points ahead to two texts, from which the strings that follow are cut: those outside ASCII, and the rest. */
function readBundle(length: number): unknown {
  const start = skip(length);
  const resume = position;
  position = start + source.readUInt32BE(start);
  const texts = [read(), read()] as const;
  if (typeof texts[0] !== 'string' || typeof texts[1] !== 'string') throw corrupt();
  bundle = { wide: texts[0], wideAt: 0, ascii: texts[1], asciiAt: 0, end: position };
  position = resume;
  return read();
}

/** Its length comes next, negative if it is outside ASCII. */
function readBundled(): string {
  const length = read();
  if (bundle === undefined || typeof length !== 'number') throw corrupt();
  if (length > 0) {
    bundle.asciiAt += length;
    return bundle.ascii.slice(bundle.asciiAt - length, bundle.asciiAt);
  }
  bundle.wideAt -= length;
  return bundle.wide.slice(bundle.wideAt + length, bundle.wideAt);
}

const UNDEFINED = 0;
const NEW_SHAPE = 0x72;
const SET = 0x73;

/** msgpackr's extensions of one byte, which mark what follows them. */
function readMarked(): unknown {
  const type = source[position++];
  const id = (source[position++] as number) - 0x40;
  if (type === UNDEFINED) return undefined;
  const items = read();
  if (!Array.isArray(items) || (type !== SET && type !== NEW_SHAPE)) throw corrupt();
  if (type === SET) return new Set(items);
  const shape = (): object => readFields(items);
  shapes = Object.assign([...shapes], { [id]: shape });
  return shape();
}

function unknownShape(): never {
  throw corrupt();
}

function readFields(fields: readonly string[]): object {
  // Without a prototype it begins as a hash table, and V8 makes no hidden class for each new name.
  const object: Record<string, unknown> = Object.create(null);
  for (const field of fields) object[field] = read();
  return Object.setPrototypeOf(object, Object.prototype);
}

/** Tables that differ mostly share some of their shapes. */
const compiled = new LRUCache<string, Shape>({
  max: 4000,
  maxSize: 1_000_000,
  sizeCalculation: (_, fields) => fields.length,
  memoMethod: (fields) => compile(JSON.parse(fields)),
});

export function shapeOf(fields: readonly string[]): Shape {
  return compiled.memo(JSON.stringify(fields));
}

/**
 * Uses a constructor, and not an object literal. Once a literal's objects have outlived a collection, as
 * they do in a burst of misses, V8 allocates all its later ones in the old generation, at three times the cost.
 */
function compile(fields: readonly string[]): Shape {
  const assignments = fields.map((field) => `this[${JSON.stringify(field)}] = read();`).join('');
  const code = `function Object() { ${assignments} } Object.prototype = prototype; return () => new Object();`;
  try {
    return new Function('read', 'prototype', code)(read, Object.prototype);
  } catch {
    // The process forbids making code from strings.
    return () => readFields(fields);
  }
}
