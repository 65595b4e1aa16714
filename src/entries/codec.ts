import { deserialize, serialize } from 'node:v8';
import { LRUCache } from 'lru-cache';
import { Packr, Unpackr } from 'msgpackr';
import { isSame, type Shapes, shapesOf, tableOf } from './shape-table.js';
import { survey, Unstorable } from './storable.js';

/*
 * A body is a two-byte length, a table of the field names of each object shape, and MessagePack whose
 * records point into that table. Entries with equal tables share one compiled reader, so small values
 * decode as fast as with structures agreed in advance, and still each entry stands alone.
 *
 * The length STRUCTURED_CLONE marks a body in V8's format, for the rare values that do not suit MessagePack.
 */
export const STRUCTURED_CLONE = 0xffff;
const NO_TABLE = new Uint8Array();
const FORMAT = { moreTypes: true, copyBuffers: true, mapsAsObjects: false } as const;

/** Throws `Unstorable` for a value that would not come back as it is, or that is too large. */
export function encode(value: unknown, maxBytes: number, limitName: string): Buffer {
  const { needsV8, shapes } = survey(value, maxBytes, limitName);
  const body =
    (needsV8 ? undefined : pack(value, shapes)) ?? frame(STRUCTURED_CLONE, NO_TABLE, serialize(value));
  if (body.length > maxBytes) throw new Unstorable(`is past the limit of ${limitName}`);
  return body;
}

function pack(value: unknown, shapes: Shapes): Buffer | undefined {
  // A batch's values mostly have the same shapes, and comparing is far cheaper than looking up.
  const same =
    shapes.length === lastShapes.length &&
    shapes.every((fields, index) => isSame(fields, lastShapes[index] ?? []));
  if (!same) [lastShapes, lastWriter] = [shapes, writers.memo(JSON.stringify(shapes))];
  const { table, packr } = lastWriter;
  return table.length < STRUCTURED_CLONE ? frame(table.length, table, packr.pack(value)) : undefined;
}

function frame(marker: number, table: Uint8Array, payload: Buffer): Buffer {
  const body = Buffer.allocUnsafe(2 + table.length + payload.length);
  body.writeUInt16BE(marker);
  body.set(table, 2);
  body.set(payload, 2 + table.length);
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
  const structures: string[][] = JSON.parse(json);
  return {
    table: new Uint8Array(tableOf(structures)),
    // No room for more shared shapes: one that is not in the table must be defined inline.
    packr: new Packr({ ...FORMAT, structures, maxSharedStructures: structures.length }),
  };
});

let lastShapes: Shapes = [];
let lastWriter = writers.memo('[]');

const readers = byShapes((bytes) => {
  const table = Buffer.from(bytes, 'latin1');
  return { table: new Uint8Array(table), unpackr: new Unpackr({ ...FORMAT, structures: shapesOf(table) }) };
});

/** Decodes bodies. One per key definition, since its values mostly have the shapes of the one before. */
export class Decoder {
  private last = readers.memo('');

  /** The body is `source` from `offset` on. The last `spareTableBytes` of its table are not shapes. */
  decode(source: Buffer, offset: number, spareTableBytes = 0): unknown {
    const length = ((source[offset] as number) << 8) | (source[offset + 1] as number);
    const start = offset + 2;
    // Copied first, because V8 makes the Buffers in a value views of its input.
    if (length === STRUCTURED_CLONE) return deserialize(Buffer.from(source.subarray(start)));
    const tableBytes = length - spareTableBytes;
    if (!holds(source, start, tableBytes, this.last.table)) {
      this.last = readers.memo(source.toString('latin1', start, start + tableBytes));
    }
    const { buffer, byteOffset } = source;
    const alone = buffer !== lastViewed && buffer.byteLength < 2 * source.length;
    if (alone) return this.last.unpackr.unpack(source, { start: start + length });
    return this.last.unpackr.unpack(viewOf(buffer), {
      start: byteOffset + start + length,
      end: byteOffset + source.length,
    });
  }
}

function holds(source: Buffer, start: number, length: number, table: Uint8Array): boolean {
  if (length !== table.length) return false;
  for (let index = 0; index < length; index++) {
    if (source[start + index] !== table[index]) return false;
  }
  return true;
}

const LARGEST_KEPT_VIEW = 256 * 1024;
let lastView: Buffer = Buffer.alloc(0);
let lastViewed: ArrayBufferLike | undefined;

/** msgpackr makes a DataView for each Buffer that is new to it, and a batch of replies lies in one chunk. */
function viewOf(memory: ArrayBufferLike): Buffer {
  if (memory === lastViewed) return lastView;
  // It reads these for each value, and their getters are calls into C++.
  const view = Object.defineProperties(Buffer.from(memory), {
    buffer: { value: memory },
    byteOffset: { value: 0 },
  });
  if (view.length <= LARGEST_KEPT_VIEW) [lastViewed, lastView] = [memory, view];
  return view;
}
