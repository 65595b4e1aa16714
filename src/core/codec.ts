import { deserialize, serialize } from 'node:v8';
import { LRUCache } from 'lru-cache';
import { Packr, Unpackr } from 'msgpackr';
import { survey, Unstorable } from './storable.js';

/*
 * A body is a two-byte length, a table of the field names of each object shape, and MessagePack whose
 * records point into that table. Entries with equal tables share one compiled reader, so small values
 * decode as fast as with structures agreed in advance, and still each entry stands alone.
 *
 * The length STRUCTURED_CLONE marks a body in V8's format, for the rare values that MessagePack alters.
 */
const STRUCTURED_CLONE = 0xffff;
const FIELD_END = '\0';
const SHAPE_END = '\x01';
const FORMAT = { moreTypes: true, copyBuffers: true, mapsAsObjects: false } as const;

/** Throws `Unstorable` for a value that would not come back as it is, or that is too large. */
export function encode(value: unknown, maxBytes: number, limitName: string): Buffer {
  const { awkward } = survey(value, maxBytes, limitName);
  const body = (awkward ? undefined : pack(value)) ?? frame(STRUCTURED_CLONE, '', serialize(value));
  if (body.length > maxBytes) throw new Unstorable(`is past the limit of ${limitName}`);
  return body;
}

function pack(value: unknown): Buffer | undefined {
  const structures: string[][] = [];
  const packed = new Packr({ ...FORMAT, structures }).pack(value);
  let table = '';
  for (const fields of structures) {
    for (const field of fields) table += field + FIELD_END;
    table += SHAPE_END;
  }
  const length = Buffer.byteLength(table);
  return length < STRUCTURED_CLONE ? frame(length, table, packed) : undefined;
}

function frame(marker: number, table: string, payload: Buffer): Buffer {
  const start = marker === STRUCTURED_CLONE ? 2 : 2 + marker;
  const body = Buffer.allocUnsafe(start + payload.length);
  body.writeUInt16BE(marker);
  body.write(table, 2);
  payload.copy(body, start);
  return body;
}

interface Shapes {
  readonly table: Uint8Array;
  readonly unpackr: Unpackr;
}

const knownShapes = new LRUCache<string, Shapes>({
  max: 2000,
  maxSize: 2_000_000,
  sizeCalculation: (shapes) => shapes.table.length + 1,
  memoMethod: (table) => ({
    table: new TextEncoder().encode(table),
    unpackr: new Unpackr({
      ...FORMAT,
      structures: table
        .split(SHAPE_END)
        .slice(0, -1)
        .map((shape) => shape.split(FIELD_END).slice(0, -1)),
    }),
  }),
});

/** Decodes bodies. One per key definition, since its values mostly have the shapes of the one before. */
export class Decoder {
  private last: Shapes = knownShapes.memo('');

  decode(source: Buffer, offset: number): unknown {
    const length = ((source[offset] as number) << 8) | (source[offset + 1] as number);
    const start = offset + 2;
    // Copied first, because V8 makes the Buffers in a value views of its input.
    if (length === STRUCTURED_CLONE) return deserialize(Buffer.from(source.subarray(start)));
    if (!holds(source, start, length, this.last.table)) {
      this.last = knownShapes.memo(source.toString('utf8', start, start + length));
    }
    return this.last.unpackr.unpack(source, { start: start + length, end: source.length });
  }
}

function holds(source: Buffer, start: number, length: number, table: Uint8Array): boolean {
  if (length !== table.length) return false;
  for (let index = 0; index < length; index++) {
    if (source[start + index] !== table[index]) return false;
  }
  return true;
}
