import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { STRUCTURED_CLONE } from './codec/codec.js';

/*
 * Format 2 is format 1 with an annex, which is read from its end. Flags in the header announce its parts:
 *
 *   if INHERITS      the inherited tags as deflated JSON, then their length in four bytes
 *   if HAS_SCHEMA    the fingerprint of the writer's value schema, then its length in one byte
 *
 * The annex ends the entry, where a reader of format 1 overlooks it after a body in V8's format. That
 * reader refuses anything after MessagePack, so there the annex ends the shape table instead (IN_TABLE),
 * and passes for shapes that the value does not use.
 */
const HAS_SCHEMA = 16;
const INHERITS = 32;
const IN_TABLE = 64;

const NO_BYTES = Buffer.alloc(0);

export interface Annex {
  /** Empty without a schema. */
  readonly fingerprint: Buffer;
  readonly inheritedTags: readonly string[];
}

/** What follows an entry's header, in parts, and the flags that describe it. */
export function withAnnex(
  body: Buffer | undefined,
  { fingerprint, inheritedTags }: Annex,
): { flags: number; parts: Buffer[] } {
  let flags = 0;
  const annex: Buffer[] = [];
  if (inheritedTags.length > 0) {
    const tags = deflateRawSync(JSON.stringify(inheritedTags));
    flags |= INHERITS;
    annex.push(tags, uint(tags.length, 4));
  }
  if (body === undefined) return { flags, parts: annex };
  if (fingerprint.length > 0) {
    flags |= HAS_SCHEMA;
    annex.push(fingerprint, uint(fingerprint.length, 1));
  }
  const tableBytes = body.readUInt16BE();
  const together = annex.reduce((sum, part) => sum + part.length, tableBytes);
  if (flags === 0 || together >= STRUCTURED_CLONE) return { flags, parts: [body, ...annex] };
  const tableEnd = 2 + tableBytes;
  return {
    flags: flags | IN_TABLE,
    parts: [uint(together, 2), body.subarray(2, tableEnd), ...annex, body.subarray(tableEnd)],
  };
}

function uint(value: number, bytes: number): Buffer {
  const buffer = Buffer.allocUnsafe(bytes);
  buffer.writeUIntBE(value, 0, bytes);
  return buffer;
}

export function annexIsInTable(raw: Buffer): boolean {
  return ((raw[1] as number) & IN_TABLE) !== 0;
}

function annexEnd(raw: Buffer, bodyOffset: number): number {
  if (!annexIsInTable(raw)) return raw.length;
  return bodyOffset + 2 + (((raw[bodyOffset] as number) << 8) | (raw[bodyOffset + 1] as number));
}

/** With its length byte. */
function fingerprintBytes(raw: Buffer, end: number): number {
  return (raw[1] as number) & HAS_SCHEMA ? (raw[end - 1] as number) + 1 : 0;
}

export function annexBytes(raw: Buffer, bodyOffset: number): number {
  const end = annexEnd(raw, bodyOffset);
  const bytes = fingerprintBytes(raw, end);
  return (raw[1] as number) & INHERITS ? bytes + 4 + raw.readUInt32BE(end - bytes - 4) : bytes;
}

/** Whether what follows the header suits an absent entry: nothing, or inherited tags. Its start is enough to tell. */
export function isOnlyAnnex(raw: Buffer, bodyOffset: number): boolean {
  const flags = (raw[1] as number) & (HAS_SCHEMA | INHERITS | IN_TABLE);
  return flags === INHERITS ? raw.length > bodyOffset : flags === 0 && raw.length === bodyOffset;
}

/** Allocates nothing, since every hit asks. */
export function hasFingerprint(raw: Buffer, bodyOffset: number, fingerprint: Buffer): boolean {
  const end = annexEnd(raw, bodyOffset);
  if (fingerprintBytes(raw, end) !== fingerprint.length + 1) return false;
  const start = end - 1 - fingerprint.length;
  for (let index = 0; index < fingerprint.length; index++) {
    if (raw[start + index] !== fingerprint[index]) return false;
  }
  return true;
}

export function readFingerprint(raw: Buffer, bodyOffset: number): Buffer {
  const end = annexEnd(raw, bodyOffset);
  const bytes = fingerprintBytes(raw, end);
  return bytes === 0 ? NO_BYTES : raw.subarray(end - bytes, end - 1);
}

export function readInheritedTags(raw: Buffer, bodyOffset: number): string[] {
  if (((raw[1] as number) & INHERITS) === 0) return [];
  const end = annexEnd(raw, bodyOffset);
  const tags = raw.subarray(end - annexBytes(raw, bodyOffset), end - fingerprintBytes(raw, end) - 4);
  return JSON.parse(inflateRawSync(tags).toString());
}
