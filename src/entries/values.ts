import { ForewarmError, messageOf } from '../errors.js';
import type { Schema } from '../keys/schema.js';
import { annexBytes, annexIsInTable, hasFingerprint, readFingerprint } from './annex.js';
import { Decoder, encode } from './codec/codec.js';
import type { CustomType } from './codec/custom-types.js';
import { type SizeLimit, UnknownClass, Unstorable } from './codec/storable.js';
import { ValueSchema } from './value-schema.js';

/** Converts a whole value to and from the types that Forewarm stores. */
export interface Codec<Value, Stored = unknown> {
  encode(value: Value): Stored;
  decode(stored: Stored): Value;
}

const VALUE_LIMIT: SizeLimit = { bytes: 16 * 1024 * 1024, name: '16 MB' };
const CLASS_ADVICE =
  ". Describe the class with defineType and list that in the key's `types`, or convert it to plain data";
const NO_FINGERPRINT = Buffer.alloc(0);

/** Takes one key's values to bytes and back: its schema, then its codec, then the built-in encoding. */
export class Values {
  private readonly decoder: Decoder;
  private readonly types: readonly CustomType[];
  private readonly subject: string;
  private readonly schema: ValueSchema | undefined;
  private readonly codec: Codec<unknown> | undefined;

  constructor(
    pattern: string,
    schema: Schema | undefined,
    codec: Codec<unknown> | undefined,
    types: readonly CustomType[] = [],
  ) {
    this.decoder = new Decoder(types);
    this.types = types;
    this.subject = `Invalid value for ${pattern}`;
    this.schema = schema && new ValueSchema(pattern, schema);
    this.codec = codec;
  }

  /** Whether a decoded value may hold instances of the application's classes, which only decoding can copy. */
  get hasCodec(): boolean {
    return this.codec !== undefined || this.types.length > 0;
  }

  /** Equal for equal value schemas, in every process; '' without a schema. */
  get fingerprint(): string {
    return this.fingerprintBytes.toString('base64url');
  }

  get fingerprintBytes(): Buffer {
    return this.schema?.fingerprint ?? NO_FINGERPRINT;
  }

  /** Undefined where there is no value. */
  parse(input: unknown): unknown {
    if (input === undefined || input === null) return undefined;
    if (this.schema === undefined) return input;
    return this.schema.parse(input) ?? undefined;
  }

  encode(value: unknown): Buffer {
    try {
      return encode(this.codec ? this.codec.encode(value) : value, VALUE_LIMIT, this.types);
    } catch (error) {
      const problem =
        error instanceof Unstorable ? error.describe('value') : `encoding it threw: ${messageOf(error)}`;
      const advice = error instanceof UnknownClass ? CLASS_ADVICE : '';
      throw new ForewarmError('INVALID_VALUE', `${this.subject}: ${problem}${advice}`);
    }
  }

  /**
   * The value of an entry; or, at offset 0, of a body that `encode` gave. Throws `SCHEMA_MISMATCH` for a
   * value that was written under another schema, and that this one could not have produced.
   */
  decode(source: Buffer, bodyOffset: number): unknown {
    const stored = this.stored(source, bodyOffset);
    const value = this.codec ? this.codec.decode(stored) : stored;
    if (bodyOffset === 0 || this.needsNoCheck(source, bodyOffset)) return value;
    return this.schema?.conform(value, readFingerprint(source, bodyOffset));
  }

  /** Why an entry that is not absent does not suit this schema, if so. It is decoded only if another wrote it. */
  mismatchOf(raw: Buffer, bodyOffset: number): ForewarmError | undefined {
    try {
      if (!this.needsNoCheck(raw, bodyOffset)) this.decode(raw, bodyOffset);
      return undefined;
    } catch (error) {
      if (error instanceof ForewarmError) return error;
      return new ForewarmError('INVALID_VALUE', `${this.subject}: decoding it threw: ${messageOf(error)}`);
    }
  }

  private needsNoCheck(raw: Buffer, bodyOffset: number): boolean {
    return this.schema === undefined || hasFingerprint(raw, bodyOffset, this.schema.fingerprint);
  }

  private stored(source: Buffer, bodyOffset: number): unknown {
    const annex = bodyOffset === 0 ? 0 : annexBytes(source, bodyOffset);
    return annex > 0 && annexIsInTable(source)
      ? this.decoder.decode(source, bodyOffset, source.length, annex)
      : this.decoder.decode(source, bodyOffset, source.length - annex);
  }
}
