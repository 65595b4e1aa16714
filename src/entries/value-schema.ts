import { LRUCache } from 'lru-cache';
import { ForewarmError } from '../errors.js';
import { parseWith, type Schema } from '../keys/schema.js';
import { hasTransform, schemaFingerprint } from '../keys/schemas/fingerprint.js';
import { outputSchema } from '../keys/schemas/output-schema.js';
import { treeOf } from '../keys/schemas/tree.js';

const ADVICE =
  'The entry was written under another `value` schema. Run workers that have this one, and raise `version` for a change that old readers cannot read';

/** A stored value that the reader's schema could not have produced. */
export class SchemaMismatch extends ForewarmError {
  readonly #writer: string;

  constructor(message: string, writer: Buffer) {
    super('SCHEMA_MISMATCH', `${message}. ${ADVICE}`);
    this.#writer = writer.toString('base64url');
  }

  /** Whether the entry is known to have been written under the schema with this fingerprint. */
  wasWrittenUnder(fingerprint: string | undefined): boolean {
    return this.#writer !== '' && this.#writer === fingerprint;
  }
}

/** A key's `value` schema: it parses what is written, and checks what other schemas have written. */
export class ValueSchema {
  private readonly pattern: string;
  private readonly schema: Schema;
  private knownFingerprint: Buffer | undefined;
  /** By the writer's fingerprint, in hex. */
  private readonly outputSchemas = new LRUCache<string, Schema>({
    max: 16,
    memoMethod: (writer) => this.outputSchemaFor(Buffer.from(writer, 'hex')),
  });

  constructor(pattern: string, schema: Schema) {
    this.pattern = pattern;
    this.schema = schema;
  }

  /** Found on first use, since a recursive schema may name one that is defined after the key. */
  get fingerprint(): Buffer {
    this.knownFingerprint ??= schemaFingerprint(treeOf(this.schema));
    return this.knownFingerprint;
  }

  parse(input: unknown): unknown {
    return parseWith(this.schema, input, 'INVALID_VALUE', `Invalid value for ${this.pattern}`);
  }

  /** A stored value as this schema could have produced it. `writer` is empty where the entry names no schema. */
  conform(value: unknown, writer: Buffer): unknown {
    const subject = `The stored value of ${this.pattern} does not fit this process's schema`;
    try {
      return parseWith(this.outputSchemas.memo(writer.toString('hex')), value, 'SCHEMA_MISMATCH', subject);
    } catch (error) {
      throw new SchemaMismatch((error as Error).message, writer);
    }
  }

  /** A transform's output cannot be checked, so it is accepted unless the writer is known to lack that transform. */
  private outputSchemaFor(writer: Buffer): Schema {
    return outputSchema(
      treeOf(this.schema),
      (transform, field) => writer.length === 0 || hasTransform(writer, transform, field),
    );
  }
}
