import { ForewarmError, messageOf } from '../errors.js';
import { parseWith, type Schema } from '../keys/schema.js';
import { schemaFingerprint } from '../keys/schemas/fingerprint.js';
import { treeOf } from '../keys/schemas/tree.js';
import { annexBytes, annexIsInTable } from './annex.js';
import { Decoder, encode } from './codec.js';
import { Unstorable } from './storable.js';

/** Converts a value to and from the types that Forewarm stores, for classes such as Decimal. */
export interface Codec<Value, Stored = unknown> {
  encode(value: Value): Stored;
  decode(stored: Stored): Value;
}

const MAX_VALUE_BYTES = 16 * 1024 * 1024;

/** Takes one key's values to bytes and back: its schema, then its codec, then the built-in encoding. */
export class Values {
  private readonly decoder = new Decoder();
  private readonly subject: string;
  private readonly schema: Schema | undefined;
  private readonly codec: Codec<unknown> | undefined;
  private knownFingerprint: Buffer | undefined;

  constructor(pattern: string, schema: Schema | undefined, codec: Codec<unknown> | undefined) {
    this.subject = `Invalid value for ${pattern}`;
    this.schema = schema;
    this.codec = codec;
  }

  get hasCodec(): boolean {
    return this.codec !== undefined;
  }

  /** Equal for equal value schemas, in every process; '' without a schema. */
  get fingerprint(): string {
    return this.fingerprintBytes.toString('base64url');
  }

  /** Found on first use, since a recursive schema may name one that is defined after the key. */
  get fingerprintBytes(): Buffer {
    this.knownFingerprint ??= this.schema ? schemaFingerprint(treeOf(this.schema)) : Buffer.alloc(0);
    return this.knownFingerprint;
  }

  /** Undefined where there is no value. */
  parse(input: unknown): unknown {
    if (input === undefined || input === null) return undefined;
    if (this.schema === undefined) return input;
    return parseWith(this.schema, input, 'INVALID_VALUE', this.subject) ?? undefined;
  }

  encode(value: unknown): Buffer {
    try {
      return encode(this.codec ? this.codec.encode(value) : value, MAX_VALUE_BYTES, '16 MB');
    } catch (error) {
      const problem =
        error instanceof Unstorable ? error.describe('value') : `encoding it threw: ${messageOf(error)}`;
      throw new ForewarmError('INVALID_VALUE', `${this.subject}: ${problem}`);
    }
  }

  /** The value of an entry; or, at offset 0, of a body that `encode` gave. */
  decode(source: Buffer, bodyOffset: number): unknown {
    const stored = this.stored(source, bodyOffset);
    return this.codec ? this.codec.decode(stored) : stored;
  }

  private stored(source: Buffer, bodyOffset: number): unknown {
    const annex = bodyOffset === 0 ? 0 : annexBytes(source, bodyOffset);
    return annex === 0 || annexIsInTable(source)
      ? this.decoder.decode(source, bodyOffset, annex)
      : this.decoder.decode(source.subarray(0, -annex), bodyOffset);
  }
}
