import { serialize } from 'node:v8';
import { LRUCache } from 'lru-cache';
import { Packr } from 'msgpackr';
import { type CustomType, reviveInstances, wrapInstances } from './custom-types.js';
import { isSame, type Shapes, shapesOf, tableOf } from './shape-table.js';
import { type SizeLimit, Unstorable, validate } from './storable.js';
import { shapeOf, unpack } from './unpack.js';
import { fromV8 } from './v8-format.js';

/*
 * A body is a two-byte length, a table of the field names of each object shape, and MessagePack whose
 * records point into that table. Entries with equal tables share their compiled readers, so small values
 * decode as fast as with structures agreed in advance, and still each entry stands alone.
 *
 * The length STRUCTURED_CLONE marks a body in V8's format, for the rare values that do not suit MessagePack.
 */
export const STRUCTURED_CLONE = 0xffff;
/** Precedes a value with instances of custom types. Neither format can begin with it, so 0.1.0 refuses such a value. */
const HAS_INSTANCES = 0xc1;
/** From this many strings outside ASCII on, they are stored together, and decoded in one call. */
const MIN_BUNDLED_STRINGS = 8;
const NO_TABLE = new Uint8Array();

/** Throws `Unstorable` for a value that would not come back as it is, or that is too large. */
export function encode(value: unknown, limit: SizeLimit, types: readonly CustomType[] = []): Buffer {
  const { needsV8, shapes, wideStrings, instances } = validate(value, limit, types);
  const plain = instances ? wrapInstances(value, instances) : value;
  const writer = needsV8 ? undefined : writerOf(shapes, wideStrings >= MIN_BUNDLED_STRINGS);
  const body =
    writer && writer.table.length < STRUCTURED_CLONE
      ? frame(writer.table.length, writer.table, !!instances, writer.packr.pack(plain))
      : frame(STRUCTURED_CLONE, NO_TABLE, !!instances, serialize(plain));
  if (body.length > limit.bytes) throw new Unstorable(`is past the limit of ${limit.name}`);
  return body;
}

function writerOf(shapes: Shapes, bundles: boolean): typeof lastWriter {
  // A batch's values mostly have the same shapes, and comparing is far cheaper than looking up.
  const same =
    bundles === lastBundles &&
    shapes.length === lastShapes.length &&
    shapes.every((fields, index) => isSame(fields, lastShapes[index] ?? []));
  if (!same)
    [lastShapes, lastBundles, lastWriter] = [
      shapes,
      bundles,
      writers.memo(JSON.stringify([shapes, bundles])),
    ];
  return lastWriter;
}

function frame(marker: number, table: Uint8Array, hasInstances: boolean, payload: Buffer): Buffer {
  const payloadAt = 2 + table.length + (hasInstances ? 1 : 0);
  const body = Buffer.allocUnsafe(payloadAt + payload.length);
  body.writeUInt16BE(marker);
  body.set(table, 2);
  if (hasInstances) body[payloadAt - 1] = HAS_INSTANCES;
  body.set(payload, payloadAt);
  return body;
}

function byShapes<Tool extends object>(make: (name: string) => Tool): LRUCache<string, Tool> {
  return new LRUCache({
    max: 1000,
    maxSize: 1_000_000,
    sizeCalculation: (_, name) => name.length + 1,
    memoMethod: make,
  });
}

// Tables are copied, since a small Buffer keeps the whole pool that it was cut from.
const writers = byShapes((json) => {
  const [structures, bundleStrings]: [string[][], boolean] = JSON.parse(json);
  // No room for more shared shapes: one that is not in the table must be defined inline.
  const options = { moreTypes: true, mapsAsObjects: false, maxSharedStructures: structures.length };
  return {
    table: new Uint8Array(tableOf(structures)),
    packr: new Packr({ ...options, structures, bundleStrings }),
  };
});

let lastShapes: Shapes = [];
let lastBundles = false;
let lastWriter = writers.memo('[[],false]');

const readers = byShapes((bytes) => {
  const table = Buffer.from(bytes, 'latin1');
  return { table: new Uint8Array(table), shapes: shapesOf(table).map(shapeOf) };
});

/** Decodes bodies. One per key definition, since its values mostly have the shapes of the one before. */
export class Decoder {
  private last = readers.memo('');
  private readonly types: readonly CustomType[];

  constructor(types: readonly CustomType[] = []) {
    this.types = types;
  }

  /** The body is `source` from `offset` to `end`. The last `spareTableBytes` of its table are not shapes. */
  decode(source: Buffer, offset: number, end = source.length, spareTableBytes = 0): unknown {
    const marker = ((source[offset] as number) << 8) | (source[offset + 1] as number);
    const tableAt = offset + 2;
    const tableEnd = marker === STRUCTURED_CLONE ? tableAt : tableAt + marker;
    const hasInstances = source[tableEnd] === HAS_INSTANCES;
    const start = hasInstances ? tableEnd + 1 : tableEnd;
    const value =
      marker === STRUCTURED_CLONE
        ? fromV8(source.subarray(start, end))
        : unpack(source, start, end, this.readerOf(source, tableAt, marker - spareTableBytes).shapes);
    return hasInstances ? reviveInstances(value, this.types) : value;
  }

  private readerOf(source: Buffer, start: number, length: number): typeof this.last {
    if (!holds(source, start, length, this.last.table)) {
      this.last = readers.memo(source.toString('latin1', start, start + length));
    }
    return this.last;
  }
}

function holds(source: Buffer, start: number, length: number, table: Uint8Array): boolean {
  if (length !== table.length) return false;
  for (let index = 0; index < length; index++) {
    if (source[start + index] !== table[index]) return false;
  }
  return true;
}
