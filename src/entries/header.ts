import { type Annex, isOnlyAnnex, readFingerprint, readInheritedTags, withAnnex } from './annex.js';

/*
 * An entry. All numbers are big-endian. lua/lib/entry.lua reads the same bytes.
 *
 *   0      0xF1
 *   1      flags
 *   2-7    when it was written, in milliseconds of Redis time (filled in by the script that writes)
 *   8-12   how long it is fresh, in milliseconds
 *   13-15  how long its load took, in milliseconds
 *   16-17  how long that load was queued, in milliseconds
 *   then   if TAGGED, four bytes: the epoch of the tag index that it joined
 *   then   the body (see codec.ts), unless it is absent; and in format 2 an annex (see annex.ts)
 */
const FORMAT = 0xf1;
const HEADER_BYTES = 18;

const ABSENT = 1;
/** A refresh has been asked for. */
const DUE = 2;
const TAGGED = 4;
/** Refresh-ahead covers it. */
const AHEAD = 8;
/** It has been invalidated, and is served only until its reload ends. */
const OUTDATED = 128;

export interface Timing {
  readonly loadMs: number;
  readonly queueMs: number;
}

export interface Header extends Timing {
  readonly absent: boolean;
  readonly due: boolean;
  readonly ahead: boolean;
  readonly writtenAt: number;
  readonly ttl: number;
  readonly bodyOffset: number;
}

interface Contents extends Annex {
  /** Undefined where the origin has no value. */
  readonly body: Buffer | undefined;
  readonly ttl: number;
  readonly timing: Timing;
  /** 0 for an entry without tags. */
  readonly epoch: number;
}

export function writeEntry(contents: Contents): Buffer {
  const { body, ttl, timing, epoch } = contents;
  const { flags: annexFlags, parts } = withAnnex(body, contents);
  const flags = annexFlags | (body === undefined ? ABSENT : 0) | (epoch === 0 ? 0 : TAGGED);
  const entry = Buffer.concat([Buffer.allocUnsafe(bodyOffsetOf(flags)), ...parts]);
  entry[0] = FORMAT;
  entry[1] = flags;
  entry.writeUIntBE(0, 2, 6);
  entry.writeUIntBE(ttl, 8, 5);
  entry.writeUIntBE(Math.min(Math.round(timing.loadMs), 0xffffff), 13, 3);
  entry.writeUInt16BE(Math.min(Math.round(timing.queueMs), 0xffff), 16);
  if (epoch !== 0) entry.writeUInt32BE(epoch, HEADER_BYTES);
  return entry;
}

/** What a script needs to write an entry: its flags, and all that follows its write time. */
export function unstamped(entry: Buffer): { flags: number; rest: Buffer } {
  return { flags: entry[1] as number, rest: entry.subarray(8) };
}

function bodyOffsetOf(flags: number): number {
  return HEADER_BYTES + (flags & TAGGED ? 4 : 0);
}

/** Undefined for anything that is not an entry. */
export function readHeader(raw: Buffer): Header | undefined {
  if (raw.length < HEADER_BYTES || raw[0] !== FORMAT) return undefined;
  const flags = raw[1] as number;
  const absent = (flags & ABSENT) !== 0;
  const bodyOffset = bodyOffsetOf(flags);
  if (absent ? !isOnlyAnnex(raw, bodyOffset) : raw.length <= bodyOffset) return undefined;
  return {
    absent,
    due: (flags & DUE) !== 0,
    ahead: (flags & AHEAD) !== 0,
    writtenAt: writtenAtOf(raw),
    ttl: uint24(raw, 8) * 0x10000 + uint16(raw, 11),
    loadMs: uint24(raw, 13),
    queueMs: uint16(raw, 16),
    bodyOffset,
  };
}

/**
 * Tells one write of a key from the next, whether or not the bytes make sense. A request names the time
 * that its reader saw, and is needless once Redis holds another entry that is fresh.
 */
export function writtenAtOf(raw: Buffer | null): number {
  return raw === null || raw.length < HEADER_BYTES ? 0 : uint24(raw, 2) * 0x1000000 + uint24(raw, 5);
}

function uint16(raw: Buffer, at: number): number {
  return ((raw[at] as number) << 8) | (raw[at + 1] as number);
}

function uint24(raw: Buffer, at: number): number {
  return ((raw[at] as number) << 16) | uint16(raw, at + 1);
}

export function isOutdated(raw: Buffer): boolean {
  return ((raw[1] as number) & OUTDATED) !== 0;
}

/** The epoch of the tag index that a readable entry joined; 0 if it has no tags. */
export function epochOf(raw: Buffer): number {
  return (raw[1] as number) & TAGGED ? raw.readUInt32BE(HEADER_BYTES) : 0;
}

/** The `values.fingerprint` of a readable entry's writer; '' if it is absent, of format 1 or had no schema. */
export function writerFingerprintOf(raw: Buffer): string {
  return readFingerprint(raw, bodyOffsetOf(raw[1] as number)).toString('base64url');
}

/** The tags that a readable entry inherited from its inputs. Throws if they are corrupt. */
export function inheritedTagsOf(raw: Buffer): string[] {
  return readInheritedTags(raw, bodyOffsetOf(raw[1] as number));
}
